# For a recipe that asks for runs as it goes. It passes these on, and keeps the machine for them.
include: [workload.yaml, torch_system.yaml, endpoint.yaml]
exclusive: true
adopt: false
parameters:
  framework: {choices: [torch, openai, reference], default: torch, help: The system under test.}
  inference_path: {type: path, default: null, help: Your own checkout of mlcommons/inference.}
  loadgen_min_duration_s:
    {type: float, min: 0, default: null, help: "By default 600 for a full run, and 0 for a short one."}
  loadgen_min_query_count: {type: int, min: 1, default: null, help: Issue at least this many.}
  # Unset, these leave each framework its own default.
  dtype: {choices: [float32, bfloat16, float16], default: null, help: As for a run.}
  batch_size: {type: int, min: 1, default: null, help: As for a run.}
  concurrency: {type: int, min: 1, default: null, help: As for a run.}
  request_timeout_s: {type: float, min: 0.1, default: null, identity: false, help: As for a run.}
  server_start_timeout_s: {type: float, min: 0.1, default: null, identity: false, help: As for a run.}
