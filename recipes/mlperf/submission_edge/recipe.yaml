summary: Build and check an MLPerf submission in the edge category.
provides: submission,category=edge
revision: 2
include: ../submission.yaml
parameters:
  loadgen_scenario:
    type: list
    default: [Offline, SingleStream]
    help: "The scenarios to submit: Offline, SingleStream or both."
