"""Systems that run in this process: our continuous-batching torch engine, and users' own."""
