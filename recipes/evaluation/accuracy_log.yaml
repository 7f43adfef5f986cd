# What either scorer is given.
include: [../mlperf/text_packages.yaml, ../mlperf/category.yaml]
parameters:
  task: {help: The benchmark., entry: {query: task, named_by: task_name, adds: requirements}}
  accuracy_log_path: {type: path, help: An mlperf_log_accuracy.json.}
  dataset_path: {type: path, help: The rows that the log's qsl_idx counts.}
  tokenizer_path: {type: path, or_name: true, help: "A folder, or a model on the Hugging Face hub."}
  loadgen_scenario:
    {choices: [SingleStream], default: null, help: For a task whose targets differ there.}
  targets:
    type: bool
    default: null
    help: Whether MLPerf's targets apply. By default they do unless the dataset is plainly another.
  target_rows:
    type: int
    min: 1
    default: null
    help: How many rows the targets are for, if the task does not say. By default the dataset's.
  log_dtype: {choices: [int32, int64], default: null, help: Only if the log does not show it.}
  workers: {type: int, min: 1, default: null, identity: false, help: Programs run at once.}
  sandbox:
    type: bool
    default: null
    help: Whether model-written code must run in a sandbox. By default it does, where that works.
needs:
  tokenizer:
    - path: ${tokenizer_path}
    - query: downloaded,hf_model,repo_id=${tokenizer_path},tokenizer_only+
outputs: [result.json]
adopt: false
auto_update: true
sources:
  - ../../programs/scoring
  - ../../programs/benchmark
  - ../../programs/llm
  - ../../programs/asking.py
  - ../../programs/entries.py
  - ../../programs/user_code.py
  - ../../programs/figures.py
