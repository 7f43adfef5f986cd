summary: Turn a PyTorch .pt or .bin checkpoint into a Hugging Face folder of safetensors.
provides: converted
revision: 1
measurement: false
include: ../../mlperf/text_packages.yaml
requirements: [accelerate==1.16.0, torch==2.13.0, torchao==0.18.0]
parameters:
  checkpoint_path:
    {type: path, help: The checkpoint file or folder to convert. Any optimiser state is skipped.}
  config_path:
    type: path
    or_name: true
    default: null
    help: >-
      Where to get config.json and the tokenizer: a folder, or ORG/NAME on the Hugging Face hub. The
      default is checkpoint_path, if that is a folder.
  config_fields:
    type: list
    default: []
    help: >-
      Values that override config.json, or replace it if there is none, such as
      config_fields:=model_type=llama:hidden_size=576
  tokenizer_path:
    type: path
    or_name: true
    default: null
    help: >-
      Where to get the tokenizer, if not from config_path: a folder, or ORG/NAME on the Hugging Face
      hub.
  key_mapping_path:
    type: path
    default: null
    help: >-
      A JSON file that maps regular expressions for tensor names to a replacement (to rename), a
      list of them (to split), or null (to drop).
  dtype:
    choices: [float32, bfloat16, float16]
    default: bfloat16
    help: The data type in which the converted weights are stored.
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
