summary: A submission in MLPerf's edge category.
provides: submission,category=edge
revision: 1
include: ../submission.yaml
parameters:
  loadgen_scenario: {type: list, default: [Offline, SingleStream], help: Either or both.}
