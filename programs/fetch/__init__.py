"""Downloads, and the Python environments that other programs run in."""
