summary: Time single requests on an OpenAI-compatible server, by input and output length.
provides: latency_profile,framework=openai
revision: 1
include: [../../mlperf/text_packages.yaml, ../../mlperf/openai_server.yaml, ../lengths.yaml]
parameters:
  model_path:
    type: path
    default: null
    help: A local folder of the served model, which supplies its tokenizer and context length.
  hf_model:
    default: null
    help: The served model's ORG/NAME on the Hugging Face hub, instead of model_path.
  concurrency:
    type: int
    choices: [1]
    default: 1
    help: Always 1, because a latency profile sends one request at a time.
needs:
  model:
    - path: ${model_path}
    - path: ${tokenizer_path}
    - {when: tokenizer_path., query: "downloaded,hf_model,repo_id=${tokenizer_path},tokenizer_only+"}
    - {when: "hf_model.,server_command.", query: "downloaded,hf_model,repo_id=${hf_model}"}
    - {when: hf_model., query: "downloaded,hf_model,repo_id=${hf_model},tokenizer_only+"}
adopt: false
