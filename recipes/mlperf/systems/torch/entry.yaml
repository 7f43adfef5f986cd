summary: axs's own PyTorch engine, with continuous batching.
tags: [system]
framework: torch
recipe: loadgen_torch
requirements: [accelerate==1.16.0, torch==2.13.0, torchao==0.18.0]
parameters:
  device:
    detected: true
    help: >-
      Where the model runs: cpu, cuda (all GPUs) or cuda:N. The default is cuda if there is a GPU.
  dtype:
    choices: [float32, bfloat16, float16, auto]
    default: float32
    help: >-
      The data type that the model computes in. Only float32 gives the same tokens in any batch, but
      the others are faster. auto uses the checkpoint's type.
  batch_size:
    type: int
    min: 1
    default: 64
    help: The maximum number of samples that each replica works on at once.
  replicas:
    type: int
    min: 1
    default: null
    help: >-
      How many copies of the model to run. The default is as many as fit on the GPUs, or one on a
      CPU.
  prefill_tokens:
    type: int
    min: 1
    default: null
    help: >-
      How many prompt tokens to process in one step. Fewer give a lower time per output token. The
      default is 1024 in Offline, and otherwise 512.
