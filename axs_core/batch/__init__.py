"""Many queries at once, each in a process or a Slurm job of its own."""
