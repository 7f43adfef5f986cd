summary: Store a model's linear layers as int8, with one scale for each row, through torchao.
provides: quantized
revision: 1
include: ../model.yaml
parameters:
  dtype: {choices: [float32, bfloat16, float16], default: bfloat16, help: What the rest is stored in.}
check: ["${python}", "${programs}", models.quantize, check]
run: ["${python}", "${programs}", models.quantize]
