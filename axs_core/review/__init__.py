"""Lock files, reproductions, diffs, the regression gate and reports."""
