# The grid of a latency profile.
measurement: true
exclusive: true
parameters:
  input_lengths: {type: list, default: [8, 512, 1536], help: Tokens in each prompt.}
  output_lengths: {type: list, default: [16, 1024, 2048], help: "Tokens in each response, 2 or more."}
  warmup_runs: {type: int, min: 0, default: 1, help: "Of each cell, which are not counted."}
  repeats: {type: int, min: 2, default: 5, help: "Timed runs of each cell, 2 or more."}
  sut_name: {detected: true, help: A name for this system. By default the host's.}
check: ["${python}", "${programs}", models.latency, check]
run: ["${python}", "${programs}", models.latency]
