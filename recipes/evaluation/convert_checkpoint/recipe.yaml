summary: Turn a PyTorch .pt or .bin checkpoint into a Hugging Face folder of safetensors.
provides: converted
revision: 1
include: ../../mlperf/text_packages.yaml
requirements: [accelerate==1.16.0, torch==2.13.0, torchao==0.18.0]
parameters:
  checkpoint_path: {type: path, help: "The file, or a folder of its shards."}
  config_path:
    {type: path, or_name: true, help: "Its config.json and tokenizer: a folder, or ORG/NAME on the hub."}
  key_mapping_path: {type: path, default: null, help: "JSON: a new name, or null, for each pattern."}
  dtype: {choices: [float32, bfloat16, float16], default: bfloat16, help: What it is stored in.}
needs:
  config:
    - path: ${config_path}
    - query: downloaded,hf_model,repo_id=${config_path},tokenizer_only+
check: ["${python}", "${programs}", models.convert, check]
run: ["${python}", "${programs}", models.convert]
adopt: false
