# What the verifications of TEST07 and TEST09 share.
parameters:
  task: {help: The benchmark., entry: {query: task, named_by: task_name, counts: [compliance], files: false}}
  accuracy_log_path: {type: path, help: The mlperf_log_accuracy.json of the test's run.}
  script_path: {type: path, default: null, help: "MLCommons' run_verification.py, to be run as well."}
check: ["${python}", "${programs}", submission.output_tests, check]
run: ["${python}", "${programs}", submission.output_tests]
adopt: false
auto_update: true
sources:
  - ../../programs/submission/output_tests.py
  - ../../programs/scoring/verdict.py
  - ../../programs/benchmark
  - ../../programs/llm/system.py
  - ../../programs/entries.py
  - ../../programs/figures.py
