summary: Check a TEST06 log's first tokens, end tokens and counts.
provides: verified,compliance_test=TEST06
parameters:
  accuracy_log_path: {type: path, help: The mlperf_log_accuracy.json of a TEST06 run.}
  loadgen_scenario: {choices: [Offline, Server, Interactive, SingleStream], help: The run's.}
  end_token_id: {type: int, min: 0, default: 2, help: The tokenizer's.}
  script_path: {type: path, default: null, help: "MLCommons' run_verification.py, to be run as well."}
requirements: [numpy==2.4.6]
outputs: [TEST06/verify_accuracy.txt]
check: ["${python}", "${programs}", submission.test06, check]
run: ["${python}", "${programs}", submission.test06]
adopt: false
auto_update: true
sources:
  - ../../../programs/submission/test06.py
  - ../../../programs/benchmark/accuracy_log.py
