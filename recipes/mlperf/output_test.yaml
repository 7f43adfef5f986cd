# Shared by the recipes that verify TEST07 and TEST09.
parameters:
  task:
    help: The benchmark task whose compliance targets are used.
    entry: {query: task, named_by: task_name, counts: [compliance], files: false}
  accuracy_log_path:
    {type: path, help: The mlperf_log_accuracy.json file from the compliance test's run.}
  script_path:
    type: path
    default: null
    help: The path of MLCommons' run_verification.py, to run in addition to axs's own checks.
check: ["${python}", "${programs}", submission.output_tests, check]
run: ["${python}", "${programs}", submission.output_tests]
adopt: false
auto_update: true
