summary: Run an LLM under LoadGen, on a continuous-batching torch system.
provides: loadgen_output,framework=torch
revision: 1
include: [../loadgen.yaml, ../torch_system.yaml, ../text_packages.yaml]
requirements: [accelerate==1.16.0, torch==2.13.0, torchao==0.18.0]
resumable: loadgen_mode=AccuracyOnly
run: ["${python}", "${programs}", mlperf.run_torch]
