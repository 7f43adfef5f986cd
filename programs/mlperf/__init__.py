"""MLPerf tasks, datasets and settings, and the run under LoadGen."""
