# Shared by the latency profiles: the grid of input and output lengths.
measurement: true
exclusive: true
parameters:
  input_lengths:
    {type: list, default: [8, 512, 1536], help: "The prompt lengths to time, in tokens."}
  output_lengths:
    type: list
    default: [16, 1024, 2048]
    help: The response lengths to time, in tokens. Each must be at least 2.
  warmup_runs:
    type: int
    min: 0
    default: 1
    help: The number of untimed requests for each pair of input and output lengths.
  repeats:
    type: int
    min: 2
    default: 5
    help: The number of timed requests for each pair of input and output lengths.
  sut_name: {detected: true, help: A name for the system under test. The default is the host name.}
check: ["${python}", "${programs}", load.latency_profile, check]
run: ["${python}", "${programs}", load.latency_profile]
