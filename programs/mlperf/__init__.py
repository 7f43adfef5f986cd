"""LoadGen runs with their settings and checks, load tests, and the search for the peak rate."""
