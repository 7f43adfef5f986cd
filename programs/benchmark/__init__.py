"""What is run and judged: tasks, rounds, datasets, prompts and accuracy logs."""
