"""Commands that inspect and maintain a collection: list, plan, why, stale, update, verify, gc."""
