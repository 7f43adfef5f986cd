# For a recipe that scores, or that has a log scored.
parameters:
  sandbox:
    type: bool
    default: null
    help: >-
      False runs model-written code with your permissions. Otherwise it runs only in a sandbox. If
      none works, its scores are null by default, and true makes that an error.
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
