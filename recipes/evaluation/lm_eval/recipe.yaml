summary: Run tasks of EleutherAI's lm-evaluation-harness on a model.
provides: lm_eval
revision: 1
include: ../evaluation.yaml
requirements: [lm-eval==0.4.13]
parameters:
  tasks: {type: list, help: "Names of tasks or groups: tasks:=gsm8k:hellaswag"}
  include_path: {type: path, default: null, help: A folder with your own tasks and their data.}
  limit: {type: int, min: 1, default: null, help: Take only this many rows of each task.}
  num_fewshot: {type: int, min: 0, default: null, help: By default each task's own.}
  batch_size: {type: int, min: 1, default: 8, help: Requests in one pass.}
  chat: {type: bool, default: false, help: Put each prompt in the model's chat template.}
check: ["${python}", "${programs}", models.check_harness]
run: ["${python}", "${programs}", models.harness]
