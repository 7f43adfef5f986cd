summary: Keep N requests open on a server, or send them at a rate, and measure what it gives.
provides: load_test
revision: 1
include: [../load.yaml, ../served_model.yaml]
parameters:
  framework: {choices: [openai, vllm], default: openai, help: "With vllm, axs starts the server."}
