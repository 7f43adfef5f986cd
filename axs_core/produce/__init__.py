"""Makes a result: obtains its dependencies, runs its program, and stores the output."""
