"""Which entry answers a query, and how a missing one is made."""
