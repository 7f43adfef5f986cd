"""Making an entry by a rule that is written for KRAI's axs."""
