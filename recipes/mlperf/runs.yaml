# For a recipe whose program requests LoadGen runs. It passes these parameters on to the runs.
include: [workload.yaml, round.yaml]
measurement: true
adopt: false
parameters:
  framework:
    default: torch
    help: >-
      The system under test. You can also give that system's parameters, which are passed on to the
      runs.
    entry: {query: system, named_by: framework, adds: forwarded_parameters, counts: [], files: false}
  loadgen_min_duration_s:
    type: float
    min: 0
    default: null
    help: >-
      The minimum duration of a performance run, in seconds. The default is 600 for a run of the
      full official dataset, and 0 for a shorter one.
  loadgen_min_query_count:
    type: int
    min: 1
    default: null
    help: The minimum number of samples that a performance run issues.
