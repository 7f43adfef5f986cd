summary: MLCommons' reference main.py, for the tasks that name a reference program.
tags: [system]
framework: reference
recipe: loadgen_reference
requirements:
  - accelerate==1.2.1
  - datasets==3.6.0
  - numpy==2.4.6
  - pandas==3.1.2
  - protobuf==7.37.1
  - sentencepiece==0.2.3
  - torch==2.13.0
  - transformers==4.46.2 # The Mixtral program calls batch_encode_plus, which version 5 lacks.
parameters:
  device:
    detected: true
    help: "Where the model runs: cpu, or cuda for all GPUs. The default is cuda if there is a GPU."
  dtype:
    choices: [float32, bfloat16, float16]
    default: float32
    help: The data type that the model computes in. The Mixtral program supports only float32.
  inference_path:
    type: path
    default: null
    help: Your own checkout of mlcommons/inference. By default axs fetches a pinned commit.
