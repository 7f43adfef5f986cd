"""Words to a pipeline, and results to text."""
