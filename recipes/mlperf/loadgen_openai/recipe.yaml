summary: Benchmark vLLM, SGLang, llama.cpp or any OpenAI-compatible server under LoadGen.
provides: loadgen_output,framework=openai
revision: 2
include: [../loadgen.yaml, ../served_model.yaml, ../text_packages.yaml]
resumable: loadgen_mode=AccuracyOnly
run: ["${python}", "${programs}", mlperf.run_openai]
