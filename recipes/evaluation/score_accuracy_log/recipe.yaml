summary: Score any LoadGen accuracy log, giving the same figures as MLPerf's own scripts.
provides: scored
revision: 2
include: ../accuracy_log.yaml
parameters:
  scorer:
    choices: [axs, reference]
    default: axs
    help: "Which scorer to use: axs's own, or MLCommons' reference script."
  livecodebench_path:
    type: path
    default: null
    help: >-
      Your own copy of LiveCodeBench's tests, for scoring: a test*.jsonl file or a folder of them.
      By default axs downloads them.
  prm800k_path:
    type: path
    default: null
    help: >-
      Your own checkout of openai/prm800k, whose grader scores MATH answers. By default axs
      downloads the grader.
check: ["${python}", "${programs}", mlperf.check_scoring]
run: ["${python}", "${programs}", scoring.score]
