# What every load test has.
include: [workload.yaml, text_packages.yaml]
measurement: true
exclusive: true
adopt: false
parameters:
  request_rate:
    {type: float, min: 0.0001, default: null, help: "In place of concurrency: random arrivals a second."}
  request_count:
    {type: int, min: 1, default: null, help: "By default 4 times the concurrency, and at least 20."}
  duration_s:
    {type: float, min: 0.01, default: null, help: Stop sending after this long. By default 60 at a rate.}
  warmup_requests:
    {type: int, min: 0, default: null, help: "Not counted. By default the concurrency, or 8 at a rate."}
  ttft_limit_ms: {type: float, min: 0.001, default: null, help: For goodput.}
  tpot_limit_ms: {type: float, min: 0.001, default: null, help: For goodput.}
  latency_limit_ms: {type: float, min: 0.001, default: null, help: For goodput.}
needs:
  dataset:
    - path: ${dataset_path}
    - {when: "input_length!.,profile=demo", from: task.demo_dataset}
    - {when: input_length!., from: task.performance.dataset}
    - {when: input_length!., from: task.dataset}
outputs: [requests.jsonl]
check: ["${python}", "${programs}", mlperf.load_test, check]
run: ["${python}", "${programs}", mlperf.load_test]
