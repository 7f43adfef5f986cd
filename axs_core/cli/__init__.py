"""The command line: parses arguments into a pipeline, and prints the results."""
