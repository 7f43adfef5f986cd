"""Queries, expressions, scopes and built-in actions. Knows nothing of directories."""
