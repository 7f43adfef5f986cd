# For a recipe that scores, or that has a log scored.
parameters:
  sandbox:
    type: bool
    default: null
    help: >-
      Whether scoring runs model-written code in a sandbox. True requires the sandbox and false
      turns it off. By default axs uses it if it works, and warns otherwise.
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
