summary: axs's own engine, which batches continuously.
tags: [system]
framework: torch
recipe: loadgen_torch
requirements: [accelerate==1.16.0, torch==2.13.0, torchao==0.18.0]
parameters:
  device: {detected: true, help: "cpu, cuda (every GPU) or cuda:N. By default cuda if there is one."}
  dtype:
    choices: [float32, bfloat16, float16, auto]
    default: float32
    help: Only float32 gives the same tokens in any batch; the others are faster. auto is the checkpoint's.
  batch_size: {type: int, min: 1, default: 64, help: The most samples in flight in a replica.}
  replicas:
    {type: int, min: 1, default: null, help: Copies of the model. By default as many as the GPUs hold.}
  prefill_tokens:
    type: int
    min: 1
    default: null
    help: Prompt tokens in one step. Fewer keep TPOT low. By default 1024 in Offline, else 512.
