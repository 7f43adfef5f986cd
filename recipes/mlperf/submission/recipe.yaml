summary: Make the runs of an MLPerf submission, lay out its tree, and have MLCommons' checker read it.
provides: submission
revision: 1
include: ../runs.yaml
parameters:
  task: # Its runs and scores tell when it has changed.
    {help: The benchmark., entry: {query: task, named_by: task_name, counts: [], files: false}}
  division: {choices: [closed, open], help: Closed must reach the accuracy targets.}
  submitter: {help: "Your organisation, as its folder is named."}
  rehearsal:
    {type: bool, default: false, help: "Take short runs and stand-in data, and mark the tree so."}
  loadgen_scenario:
    {type: list, default: [Offline, Server], help: "Any of Offline, Server and Interactive."}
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
  system_path: {type: path, default: null, help: "A system description in JSON, whole or in part."}
  fields: {type: list, default: [], help: "Of the system or the weights: fields:=cooling=air:status=rdi"}
  official_checks: {type: bool, default: true, help: Run MLCommons' checker and TEST06 script.}
  inference_path: {type: path, default: null, help: Your own checkout of mlcommons/inference.}
needs:
  dataset:
    - path: ${dataset_path}
    - {when: profile=demo, from: task.demo_dataset}
    - from: task.dataset
  performance_dataset: {when: "dataset_path!.,profile=official", from: task.performance_dataset}
  inference: # A rehearsal goes on without it if it cannot be had, so it asks for this itself.
    - path: ${inference_path}
    - {when: "official_checks+,rehearsal-", from: mlperf_round.checker}
check: ["${python}", "${programs}", submission.package, check]
run: ["${python}", "${programs}", submission.package]
