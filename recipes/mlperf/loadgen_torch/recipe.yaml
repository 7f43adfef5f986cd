summary: Benchmark an LLM under LoadGen, on axs's PyTorch engine with continuous batching.
provides: loadgen_output,framework=torch
revision: 1
include: [../loadgen.yaml, ../systems/torch/entry.yaml, ../text_packages.yaml]
resumable: loadgen_mode=AccuracyOnly
run: ["${python}", "${programs}", mlperf.run_torch]
