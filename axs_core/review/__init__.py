"""Results pinned, made again, compared and shown."""
