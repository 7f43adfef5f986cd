# For a recipe that asks for runs as it goes. It passes these on, and keeps the machine for them.
include: [workload.yaml, round.yaml]
measurement: true
exclusive: true
adopt: false
parameters:
  framework:
    default: torch
    help: The system under test. Its own parameters are passed on to it.
    entry: {query: system, named_by: framework, adds: forwarded_parameters, counts: [], files: false}
  loadgen_min_duration_s:
    {type: float, min: 0, default: null, help: "By default 600 for a full run, and 0 for a short one."}
  loadgen_min_query_count: {type: int, min: 1, default: null, help: Issue at least this many.}
