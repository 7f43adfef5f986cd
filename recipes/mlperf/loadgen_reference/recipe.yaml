summary: Run MLCommons' own main.py for Mixtral or Llama 2, with axs's settings, cache and scoring.
provides: loadgen_output,framework=reference
revision: 1
include: [../loadgen.yaml, ../inference_repository.yaml, ../systems/reference/entry.yaml]
requirements: [msgspec==0.23.0]
run: ["${python}", "${programs}", mlperf.run_reference]
