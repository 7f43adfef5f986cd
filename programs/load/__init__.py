"""Load tests, latency profiles and the search for the peak rate."""
