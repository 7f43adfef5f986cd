"""Entries, collections, the index and locks."""
