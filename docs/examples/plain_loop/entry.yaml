summary: A plain transformers loop, one prompt at a time.
tags: [system]
framework: plain_loop
code: system.py
requirements: [torch==2.13.0]
parameters:
  dtype: {choices: [float32, bfloat16], default: float32, help: What it computes in.}
