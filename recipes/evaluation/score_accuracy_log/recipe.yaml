summary: Score any LoadGen accuracy log, giving the same figures as MLPerf's own scripts.
provides: scored
revision: 2
include: [../accuracy_log.yaml, ../../mlperf/scoring_options.yaml]
parameters:
  scorer:
    choices: [axs, reference]
    default: axs
    help: "Which scorer to use: axs's own, or MLCommons' reference script."
check: ["${python}", "${programs}", mlperf.check_scoring]
run: ["${python}", "${programs}", scoring.score]
