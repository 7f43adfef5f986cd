summary: Make the runs of an MLPerf submission, lay out its tree, and have MLCommons' checker read it.
provides: submission
revision: 1
include: [../submission.yaml, ../category.yaml]
parameters:
  loadgen_scenario:
    {type: list, default: [Offline, Server], help: "Any of Offline, Server and Interactive."}
