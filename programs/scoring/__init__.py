"""Accuracy scores that equal those of the official scripts."""
