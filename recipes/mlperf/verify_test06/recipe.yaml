summary: Verify compliance test TEST06, which checks first tokens, end tokens and token counts.
provides: verified,compliance_test=TEST06
revision: 1
parameters:
  accuracy_log_path: {type: path, help: The mlperf_log_accuracy.json file from the TEST06 run.}
  loadgen_scenario:
    choices: [Offline, Server, Interactive, SingleStream]
    help: The scenario of the run that wrote the log.
  end_token_id:
    {type: int, min: 0, default: 2, help: The id of the tokenizer's end-of-sequence token.}
  script_path:
    type: path
    default: null
    help: The path of MLCommons' run_verification.py, to run in addition to axs's own checks.
requirements: [numpy==2.4.6]
outputs: [TEST06/verify_accuracy.txt]
check: ["${python}", "${programs}", submission.test06, check]
run: ["${python}", "${programs}", submission.test06]
adopt: false
auto_update: true
