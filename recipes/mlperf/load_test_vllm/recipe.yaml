summary: Start vLLM on the checkpoint, and put a load on it.
provides: load_test,framework=vllm
revision: 1
include: [../load.yaml, ../systems/vllm/entry.yaml]
