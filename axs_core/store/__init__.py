"""Entries, collections, the index and file locks."""
