summary: Time single requests on your own system, by input and output length.
provides: latency_profile
revision: 1
include: [../../mlperf/user_system.yaml, ../../mlperf/text_packages.yaml, ../lengths.yaml]
parameters:
  model_path:
    type: path
    default: null
    help: A local folder with the model's checkpoint, or with just its tokenizer.
  hf_model:
    {default: null, help: "A model's ORG/NAME on the Hugging Face hub, instead of model_path."}
needs:
  model:
    - path: ${model_path}
    - when: hf_model.,framework.remote+
      query: downloaded,hf_model,repo_id=${hf_model},tokenizer_only+
    - {when: hf_model., query: "downloaded,hf_model,repo_id=${hf_model}"}
outputs: [result.json]
adopt: false
