"""The definition of a benchmark: tasks, rounds, datasets, prompts and accuracy logs."""
