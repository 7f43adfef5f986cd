"""Making a result: its needs, its program, and the commit."""
