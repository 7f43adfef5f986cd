summary: Score anyone's accuracy log, with the same figures as MLPerf's own scripts.
provides: scored
include: ../accuracy_log.yaml
parameters:
  scorer: {choices: [axs, reference], default: axs, help: "With reference, MLCommons' own script."}
  livecodebench_path:
    {type: path, default: null, help: "Your own copy of its test*.jsonl files: one, or their folder."}
  prm800k_path: {type: path, default: null, help: Your own checkout of openai/prm800k.}
check: ["${python}", "${programs}", mlperf.check_scoring]
run: ["${python}", "${programs}", scoring.score]
