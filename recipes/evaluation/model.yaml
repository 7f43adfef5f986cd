# For a recipe that loads one model with transformers.
include: ../mlperf/text_packages.yaml
requirements: [accelerate==1.16.0, torch==2.13.0, torchao==0.18.0]
parameters:
  model_path: {type: path, default: null, help: A local folder with the model's checkpoint.}
  hf_model:
    {default: null, help: "A model's ORG/NAME on the Hugging Face hub, instead of model_path."}
  dtype:
    choices: [float32, bfloat16, float16, auto]
    default: float32
    help: The data type that the model computes in. auto uses the checkpoint's type.
needs:
  model:
    - path: ${model_path}
    - {when: hf_model., query: "downloaded,hf_model,repo_id=${hf_model}"}
adopt: false
