summary: Time one request at a time on a system of your own, by input and output length.
provides: latency_profile
revision: 1
include: [../../mlperf/user_system.yaml, ../../mlperf/text_packages.yaml, ../lengths.yaml]
parameters:
  model_path: {type: path, default: null, help: "A checkpoint folder, or one with its tokenizer."}
  hf_model: {default: null, help: "Or a model on the Hugging Face hub, as ORG/NAME."}
needs:
  model:
    - path: ${model_path}
    - when: hf_model.,framework.remote+
      query: downloaded,hf_model,repo_id=${hf_model},tokenizer_only+
    - {when: hf_model., query: "downloaded,hf_model,repo_id=${hf_model}"}
outputs: [result.json]
adopt: false
