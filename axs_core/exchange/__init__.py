"""Moves entries between collections, through a tar file, a folder or an S3 bucket."""
