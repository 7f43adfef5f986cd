# What a submission has, in either category.
include: runs.yaml
parameters:
  task: # Its runs and scores tell when it has changed.
    {help: The benchmark., entry: {query: task, named_by: task_name, counts: [], files: false}}
  division: {choices: [closed, open], help: Closed must reach the accuracy targets.}
  submitter: {help: "Your organisation, as its folder is named."}
  rehearsal:
    {type: bool, default: false, help: "Take short runs and stand-in data, and mark the tree so."}
  mlperf_round:
    default: null
    help: By default the newest round that has the task.
    entry:
      query: mlperf_round
      named_by: round_name
      newest: benchmarks:${task}
      files: false
      counts: [layout, "benchmarks.${task}"]
  benchmark: {default: null, help: "The checker's name for it, where there are two: llama2-70b-99.9"}
  model_name: {default: null, help: "In the open division, the folder's name for your model."}
  offline_qps: {type: float, min: 0.0001, default: null, help: By default it is searched for.}
  server_qps: {type: float, min: 0.0001, default: null, help: By default it is searched for.}
  interactive_qps: {type: float, min: 0.0001, default: null, help: By default it is searched for.}
  user_conf_path: {type: path, default: null, help: "Your own, for the performance runs."}
  sandbox:
    {type: bool, default: null, help: "For scoring code. By default, where it works."}
  system_path: {type: path, default: null, help: "A system description in JSON, whole or in part."}
  fields: {type: list, default: [], help: "Of the system or the weights: fields:=cooling=air:status=rdi"}
  official_checks: {type: bool, default: true, help: Run MLCommons' checker and compliance scripts.}
  inference_path: {type: path, default: null, help: Your own checkout of mlcommons/inference.}
needs:
  dataset:
    - path: ${dataset_path}
    - {when: profile=demo, from: task.demo_dataset}
    - {when: category=edge, from: task.edge.dataset}
    - from: task.dataset
  performance_dataset: {when: "dataset_path!.,profile=official", from: task.performance.dataset}
  test07_dataset: {when: "dataset_path!.,profile=official", from: task.compliance.TEST07.dataset}
  inference: # A rehearsal goes on without it if it cannot be had, so it asks for this itself.
    - path: ${inference_path}
    - {when: "official_checks+,rehearsal-", from: mlperf_round.checker}
check: ["${python}", "${programs}", submission.package, check]
run: ["${python}", "${programs}", submission.package]
