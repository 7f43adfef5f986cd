# What either scorer is given.
include: ../mlperf/text_packages.yaml
parameters:
  task: {choices: [mixtral, llama2, llama3_1, gptj], aliases: {moe: mixtral}, help: The benchmark.}
  accuracy_log_path: {type: path, help: An mlperf_log_accuracy.json.}
  dataset_path: {type: path, help: The rows that the log's qsl_idx counts.}
  tokenizer_path: {type: path, or_name: true, help: "A folder, or a model on the Hugging Face hub."}
  loadgen_scenario:
    {choices: [SingleStream], default: null, help: "For llama3_1, whose targets differ there."}
  log_dtype: {choices: [int32, int64], default: null, help: Only if the log does not show it.}
  workers: {type: int, min: 1, default: null, identity: false, help: Programs run at once.}
needs:
  tokenizer:
    - path: ${tokenizer_path}
    - query: downloaded,hf_model,repo_id=${tokenizer_path},tokenizer_only+
outputs: [result.json]
adopt: false
auto_update: true
sources:
  - ../../programs/scoring
  - ../../programs/mlperf/datasets.py
  - ../../programs/mlperf/pickles.py
  - ../../programs/mlperf/prompts.py
  - ../../programs/mlperf/tasks.py
  - ../../programs/figures.py
