summary: Start a vLLM server for the checkpoint, and benchmark it under LoadGen.
provides: loadgen_output,framework=vllm
revision: 1
include: [../loadgen.yaml, ../vllm_server.yaml, ../text_packages.yaml]
resumable: loadgen_mode=AccuracyOnly
run: ["${python}", "${programs}", mlperf.run_openai]
