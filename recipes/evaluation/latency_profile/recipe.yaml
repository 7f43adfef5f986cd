summary: Time single requests on axs's PyTorch engine, by input and output length.
provides: latency_profile
revision: 1
include: [../evaluation.yaml, ../lengths.yaml]
parameters:
  framework:
    choices: [torch, openai]
    default: torch
    help: "The system to time: torch is axs's engine, and openai is an inference server."
