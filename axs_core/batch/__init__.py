"""Runs many queries at once, each in its own process or Slurm job."""
