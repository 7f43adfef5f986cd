# What every LoadGen run has, whichever system is under test.
include: [workload.yaml, round.yaml, category.yaml]
requirements: [mlcommons-loadgen==6.0.17]
adopt: false
parents: [loadgen_run]
measurement: true
exclusive: loadgen_mode=PerformanceOnly
check: ["${python}", "${programs}", mlperf.check]
outputs: [user.conf, mlperf_log_detail.txt, mlperf_log_summary.txt, mlperf_log_accuracy.json]

parameters:
  loadgen_mode:
    choices: [AccuracyOnly, PerformanceOnly]
    default: AccuracyOnly
    help: Whether to log the responses or to time them.
  loadgen_scenario:
    choices: [Offline, Server, Interactive, SingleStream]
    default: Offline
    help: All samples at once; arriving at random; the same under tighter limits; one by one.
  loadgen_compliance_test:
    {choices: [TEST06, TEST07, TEST09], default: null, help: A performance run that logs its responses.}
  scorer:
    choices: [axs, reference]
    default: axs
    when_read: true
    help: Who works out accuracy_dict. It needs no new run.
  sandbox:
    {type: bool, default: null, when_read: true, help: "For scoring code. By default, where it works."}
  livecodebench_path:
    {type: path, default: null, when_read: true, help: "For scoring: your own copy of its tests."}
  prm800k_path:
    {type: path, default: null, when_read: true, help: "For scoring: your own checkout of it."}

  user_conf_path: {type: path, default: null, help: "Your own user.conf, in place of loadgen_* settings."}
  stop_when_invalid:
    {type: bool, default: null, help: End a Server run once 1% of its queries have missed a limit.}
  loadgen_dataset_size: {type: int, min: 1, default: null, help: The same as total_sample_count.}
  loadgen_query_count: {type: int, min: 1, default: null, help: Issue exactly this many samples.}
  loadgen_min_query_count: {type: int, min: 1, default: null, help: Issue at least this many.}
  loadgen_max_query_count: {type: int, min: 1, default: null, help: Issue at most this many.}
  loadgen_buffer_size: {type: int, min: 1, default: null, help: How many rows LoadGen holds at once.}
  loadgen_min_duration_s:
    {type: float, min: 0, default: null, help: "By default 600 for a full run, and 0 for a short one."}
  loadgen_max_duration_s: {type: float, min: 0, default: null, help: Stop issuing after this long.}
  loadgen_target_qps:
    {type: float, default: null, help: "Queries a second: Server's arrivals, Offline's expectation."}
  loadgen_offline_expected_qps: {type: float, default: null, help: "The same, for Offline only."}
  loadgen_ttft_latency: {type: int, min: 1, default: null, help: "Limit to the first token, in ms."}
  loadgen_tpot_latency: {type: int, min: 1, default: null, help: "Limit for each later one, in ms."}
  loadgen_target_latency: {type: int, min: 0, default: null, help: "Limit for a whole query, in ms."}
  loadgen_use_token_latencies: {type: bool, default: null, help: Measure tokens. On by default.}
  loadgen_server_coalesce_queries: {type: bool, default: null, help: Issue overdue queries together.}
  loadgen_sample_concatenate_permutation:
    {type: bool, default: null, help: Round the count up to whole passes over the rows.}

needs:
  dataset:
    - path: ${dataset_path}
    - {when: "input_length!.,profile=demo", from: task.demo_dataset}
    - {when: "input_length!.,category=edge", from: task.edge.dataset}
    - {when: "input_length!.,category!.,loadgen_scenario=SingleStream", from: task.edge.dataset}
    - {when: "input_length!.,loadgen_compliance_test=TEST09", from: task.compliance.TEST09.dataset}
    - {when: loadgen_compliance_test=TEST07, from: task.compliance.TEST07.dataset}
    - {when: loadgen_compliance_test=TEST07, from: task.dataset}
    - {when: "input_length!.,loadgen_mode=PerformanceOnly", from: task.performance.dataset}
    - {when: input_length!., from: task.dataset}
