summary: Quantise a model's linear layers to int8 with torchao, with one scale for each row.
provides: quantized
revision: 1
measurement: false
include: ../model.yaml
parameters:
  dtype:
    choices: [float32, bfloat16, float16]
    default: bfloat16
    help: The data type of the weights that are not quantised.
check: ["${python}", "${programs}", models.quantize, check]
run: ["${python}", "${programs}", models.quantize]
