summary: Time one request at a time on the torch system, by input length and output length.
provides: latency_profile
revision: 1
include: [../evaluation.yaml, ../lengths.yaml]
parameters:
  framework: {choices: [torch, openai], default: torch, help: "With openai, a server."}
