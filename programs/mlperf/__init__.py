"""LoadGen runs, with their settings and checks."""
