summary: Score anyone's accuracy log, with the same figures as MLPerf's own scripts.
provides: scored
include: ../accuracy_log.yaml
parameters:
  scorer: {choices: [axs, reference], default: axs, help: "With reference, MLCommons' own script."}
check: ["${python}", "${programs}", mlperf.check_scoring]
run: ["${python}", "${programs}", scoring.score]
