# What is run: the task, its rows and its model.
parameters:
  task:
    help: The benchmark.
    entry:
      query: task
      named_by: task_name
      files: false # Its dataset and model are needs. Its metrics count for the score.
      counts:
        - columns.prompt
        - columns.system
        - columns.tokens
        - columns.kind
        - kinds
        - kind_is_substring
        - prompt
        - chat_template
        - harmony
        - repeats_bos
        - max_prompt_tokens
        - min_new_tokens
        - max_new_tokens
        - demo_max_new_tokens
        - beams
        - sampling
        - stop
        - keeps_end_token
        - measures_tokens
        - scenarios.${loadgen_scenario}
        - sample_count
        - dataset_md5s
        - edge.sample_count
        - edge.dataset_md5s
        - edge.scenarios.${loadgen_scenario}
        - performance.sample_count
        - performance.dataset_md5s
        - performance.max_new_tokens
        - compliance.${loadgen_compliance_test}.sample_count
        - compliance.${loadgen_compliance_test}.dataset_md5s
  profile:
    choices: [official, demo]
    default: official
    help: The demo swaps in SmolLM2-135M-Instruct and a small dataset.
  dataset_path:
    {type: path, default: null, help: "Your own JSON Lines, JSON, CSV, Parquet or pickle file."}
  model_path: {type: path, default: null, help: Your own checkpoint folder.}
  hf_model: {default: null, help: "A model on the Hugging Face hub, as ORG/NAME."}
  total_sample_count: {type: int, min: 1, default: null, help: Run this many rows instead of all.}
  max_new_tokens: {type: int, min: 2, default: null, help: Instead of the task's own.}
  input_length:
    {type: int, min: 2, default: null, help: "In place of a dataset, random prompts of this many tokens."}
  output_length:
    {type: int, min: 2, default: null, help: "Make every response this many tokens, past any end token."}
  chat_template:
    {type: bool, default: null, help: Whether prompts go into the model's. By default as the task says.}
  sut_name: {detected: true, help: A name for this system. By default the host's.}

needs:
  dataset: # Each recipe says which of the task's it takes.
    - path: ${dataset_path}
  model:
    - path: ${model_path}
    - {when: "hf_model.,framework.remote-", query: "downloaded,hf_model,repo_id=${hf_model}"}
    - when: profile=demo,hf_model!.
      query: downloaded,hf_model,repo_id=HuggingFaceTB/SmolLM2-135M-Instruct,revision=12fd25f77366fa6b3b4b768ec3050bf629380bac
    - {when: framework.remote-, from: task.model}
