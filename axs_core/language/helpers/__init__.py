"""Modules that `code_axs.py` files import by their bare names."""
