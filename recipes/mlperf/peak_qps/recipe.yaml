summary: Find the highest VALID query rate with short trials, and confirm it with a full run.
provides: peak_qps
revision: 1
include: [../runs.yaml, ../category.yaml]
exclusive: true # Its trials are compared with each other, so nothing may come between them.
reports: [submittable]
parameters:
  loadgen_scenario:
    choices: [Server, Interactive, Offline]
    default: Server
    help: >-
      The scenario to search in. In Offline, the search only finds a rate that makes the run last
      its minimum duration.
  start_qps:
    type: float
    min: 0.0001
    default: null
    help: >-
      The first rate to try, in queries per second. In Server and Interactive, the default is half
      the throughput of a short Offline run.
  precision:
    type: float
    min: 0.001
    default: 0.05
    help: Stop once the lowest INVALID rate is within this fraction of the highest VALID one.
  headroom:
    type: float
    min: 0
    default: null
    help: >-
      How far below the highest VALID trial to confirm the rate, as a fraction of it, so that the
      rate holds when the run is repeated. The default is 0.25 for the torch system on a CPU, and
      otherwise 0.
  max_trials: {type: int, min: 1, default: 12, help: Stop searching after this many trials.}
  trial_duration_s:
    type: float
    min: 0.1
    default: null
    help: >-
      The minimum duration of a short trial, in seconds. The default is the time that five responses
      take at the latency limit, and at least 60.
  loadgen_buffer_size:
    type: int
    min: 1
    default: null
    help: >-
      How many rows LoadGen keeps loaded at once (performance_sample_count_override). The default is
      all of the run's rows.
  loadgen_ttft_latency:
    type: int
    min: 1
    default: null
    help: The limit on the time to first token (TTFT), in ms. The default is the task's.
  loadgen_tpot_latency:
    type: int
    min: 1
    default: null
    help: The limit on the time per output token (TPOT), in ms. The default is the task's.
needs:
  dataset:
    - path: ${dataset_path}
    - {when: "input_length!.,profile=demo", from: task.demo_dataset}
    - {when: "input_length!.,category=edge", from: task.edge.dataset}
    - {when: input_length!., from: task.performance.dataset}
    - {when: input_length!., from: task.dataset}
check: ["${python}", "${programs}", load.peak_qps, check]
run: ["${python}", "${programs}", load.peak_qps]
