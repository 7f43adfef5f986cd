"""Seeing and tending a collection: list, plan, why, stale, update, verify and gc."""
