summary: Run tasks of EleutherAI's lm-evaluation-harness on a model, here or behind a server.
provides: lm_eval
revision: 1
include: ../evaluation.yaml
requirements: [lm-eval==0.4.13, urllib3>=2.2]
parameters:
  tasks: {type: list, help: "Names of tasks or groups: tasks:=gsm8k:hellaswag"}
  include_path: {type: path, default: null, help: A folder with your own tasks and their data.}
  limit: {type: int, min: 1, default: null, help: Take only this many rows of each task.}
  num_fewshot: {type: int, min: 0, default: null, help: By default each task's own.}
  batch_size: {type: int, min: 1, default: 8, help: Requests in one pass.}
  chat: {type: bool, default: false, help: Put each prompt in the model's chat template.}
  endpoint_url:
    {default: null, help: "An OpenAI-compatible server to ask. The model then gives just its tokenizer."}
  served_model:
    {default: null, pinned_by: served_model, help: The server's name for it. By default its only one.}
needs:
  model:
    - path: ${model_path}
    - {when: "hf_model.,endpoint_url.", query: "downloaded,hf_model,repo_id=${hf_model},tokenizer_only+"}
    - {when: hf_model., query: "downloaded,hf_model,repo_id=${hf_model}"}
check: ["${python}", "${programs}", models.check_harness]
run: ["${python}", "${programs}", models.harness]
