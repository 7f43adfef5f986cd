"""What recipes run in child processes. Nothing here imports axs_core."""
