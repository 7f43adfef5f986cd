"""Entries on their way between collections: in a file, a folder or a bucket."""
