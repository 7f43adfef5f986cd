summary: Make the runs for an MLPerf submission, build its tree, and run MLCommons' checker on it.
provides: submission
revision: 2
include: [../submission.yaml, ../category.yaml]
parameters:
  loadgen_scenario:
    type: list
    default: [Offline, Server]
    help: "The scenarios to submit: any of Offline, Server and Interactive."
