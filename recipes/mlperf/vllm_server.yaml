# For a recipe that starts vLLM.
include: [systems/vllm/entry.yaml, container.yaml]
commands: [vllm_args]
probes:
  vllm_config: {when: vllm_args., run: ["${python}", "${programs}", endpoint.probe, vllm_config]}
