summary: Turn a PyTorch .pt or .bin checkpoint into a Hugging Face folder of safetensors.
provides: converted
revision: 1
include: ../../mlperf/text_packages.yaml
requirements: [accelerate==1.16.0, torch==2.13.0, torchao==0.18.0]
parameters:
  checkpoint_path: {type: path, help: "The file, or a folder. Optimiser state in it is left out."}
  config_path:
    type: path
    or_name: true
    default: null
    help: "Its config.json and tokenizer: a folder, or ORG/NAME on the hub. By default its own folder."
  config_fields:
    type: list
    default: []
    help: "In place of config.json, or over it: config_fields:=model_type=llama:hidden_size=576"
  tokenizer_path:
    {type: path, or_name: true, default: null, help: "A folder or ORG/NAME, for its tokenizer alone."}
  key_mapping_path:
    {type: path, default: null, help: "JSON: for each pattern a new name, several, or null."}
  dtype: {choices: [float32, bfloat16, float16], default: bfloat16, help: What it is stored in.}
needs:
  config:
    - path: ${config_path}
    - {when: config_path., query: "downloaded,hf_model,repo_id=${config_path},tokenizer_only+"}
  tokenizer:
    - path: ${tokenizer_path}
    - {when: tokenizer_path., query: "downloaded,hf_model,repo_id=${tokenizer_path},tokenizer_only+"}
check: ["${python}", "${programs}", models.convert, check]
run: ["${python}", "${programs}", models.convert]
adopt: false
