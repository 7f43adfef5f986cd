summary: Make the runs of an MLPerf submission, lay out its tree, and have MLCommons' checker read it.
provides: submission
revision: 1
include: ../runs.yaml
parameters:
  task: {choices: [mixtral, llama2, llama3_1], aliases: {moe: mixtral}, help: The benchmark.}
  division: {choices: [closed, open], help: Closed must reach the accuracy targets.}
  submitter: {help: "Your organisation, as its folder is named."}
  rehearsal:
    {type: bool, default: false, help: "Take short runs and stand-in data, and mark the tree so."}
  loadgen_scenario:
    {type: list, default: [Offline, Server], help: "Any of Offline, Server and Interactive."}
  mlperf_round:
    choices: [v5.1, v6.0, v6.1]
    aliases: {"5.1": v5.1, "6.0": v6.0, "6.1": v6.1}
    default: null
    help: By default the newest round that has the task.
  benchmark: {default: null, help: "The checker's name for it, where there are two: llama2-70b-99.9"}
  model_name: {default: null, help: "In the open division, the folder's name for your model."}
  offline_qps: {type: float, min: 0.0001, default: null, help: By default it is searched for.}
  server_qps: {type: float, min: 0.0001, default: null, help: By default it is searched for.}
  interactive_qps: {type: float, min: 0.0001, default: null, help: By default it is searched for.}
  system_path: {type: path, default: null, help: "A system description in JSON, whole or in part."}
  fields: {type: list, default: [], help: "Of the system or the weights: fields:=cooling=air:status=rdi"}
  official_checks: {type: bool, default: true, help: Run MLCommons' checker and TEST06 script.}
needs:
  inference: # A rehearsal goes on without it if it cannot be had, so it asks for this itself.
    - path: ${inference_path}
    - when: official_checks+,rehearsal-
      query: git_repo,url=https://github.com/mlcommons/inference.git,checkout=b66003e10e2db4b8c36a448b0545ec90fcc6e9e9
check: ["${python}", "${programs}", submission.package, check]
run: ["${python}", "${programs}", submission.package]
