summary: vLLM, which axs starts on the checkpoint, and stops.
tags: [system]
framework: vllm
recipe: loadgen_vllm
requirements: [httptools==0.9.0, msgspec==0.23.0, urllib3>=2.2, uvloop==0.24.0]
parameters:
  tensor_parallel_size: {type: int, min: 1, default: null, help: By default the GPUs that are found.}
  vllm_args: {default: null, help: "More arguments of `vllm serve`: vllm_args=--dtype float16"}
  api:
    choices: [completions, chat]
    default: null
    help: By default completions.
  temperature: {type: float, min: 0, default: null, help: "Sample, if the task allows it."}
  top_p: {type: float, default: null, help: With a temperature.}
  seed: {type: int, min: 0, default: null, help: With a temperature.}
  concurrency:
    {type: int, min: 1, default: null, help: The most requests open at once. By default all are.}
  client_workers:
    {type: int, min: 1, default: null, help: The client's processes. By default one for two cores.}
  request_timeout_s:
    {type: float, min: 0.1, default: 3600, identity: false, help: How long it may stay silent.}
  server_start_timeout_s:
    {type: float, min: 0.1, default: 3600, identity: false, help: How long it may take to start.}
