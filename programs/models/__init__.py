"""Preparing models, and evaluating them outside MLPerf."""
