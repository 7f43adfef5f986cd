summary: Search with short trials for the highest rate that is VALID, and confirm it with a full run.
provides: peak_qps
revision: 1
include: [../runs.yaml, ../category.yaml]
parameters:
  loadgen_scenario:
    choices: [Server, Interactive, Offline]
    default: Server
    help: In Offline, it only finds a rate that makes the run last long enough.
  start_qps: {type: float, min: 0.0001, default: null, help: By default half the Offline rate.}
  precision:
    {type: float, min: 0.001, default: 0.05, help: Stop once an invalid rate is within this share.}
  max_trials: {type: int, min: 1, default: 12, help: Stop searching after this many trials.}
  trial_duration_s:
    {type: float, min: 0.1, default: null, help: "Of a short trial. By default five responses' time."}
  loadgen_buffer_size: {type: int, min: 1, default: null, help: How many rows LoadGen holds at once.}
  loadgen_ttft_latency: {type: int, min: 1, default: null, help: "Limit to the first token, in ms."}
  loadgen_tpot_latency: {type: int, min: 1, default: null, help: "Limit for each later one, in ms."}
needs:
  dataset:
    - path: ${dataset_path}
    - {when: "input_length!.,profile=demo", from: task.demo_dataset}
    - {when: "input_length!.,category=edge", from: task.edge.dataset}
    - {when: input_length!., from: task.performance.dataset}
    - {when: input_length!., from: task.dataset}
check: ["${python}", "${programs}", mlperf.peak_qps, check]
run: ["${python}", "${programs}", mlperf.peak_qps]
