"""Submission trees: making one from runs, and reading a published one."""
