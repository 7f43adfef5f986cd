# What every LoadGen run has, whichever system is under test.
requirements: [mlcommons-loadgen==6.0.17]
adopt: false
parents: [loadgen_run]
exclusive: loadgen_mode=PerformanceOnly
check: ["${python}", "${programs}", mlperf.check]
outputs: [user.conf, mlperf_log_detail.txt, mlperf_log_summary.txt, mlperf_log_accuracy.json]

parameters:
  task: {choices: [mixtral, llama2, llama3_1, gptj], aliases: {moe: mixtral}, help: The benchmark.}
  loadgen_mode:
    choices: [AccuracyOnly, PerformanceOnly]
    default: AccuracyOnly
    help: Whether to log the responses or to time them.
  loadgen_scenario:
    choices: [Offline, Server, Interactive, SingleStream]
    default: Offline
    help: All samples at once; arriving at random; the same under tighter limits; one by one.
  profile:
    choices: [official, demo]
    default: official
    help: The demo swaps in SmolLM2-135M-Instruct and a small dataset.
  dataset_path: {type: path, default: null, help: "Your own pickle, Parquet or JSON Lines file."}
  model_path: {type: path, default: null, help: Your own checkpoint folder.}
  hf_model: {default: null, help: "A model on the Hugging Face hub, as ORG/NAME."}
  total_sample_count: {type: int, min: 1, default: null, help: Run this many rows instead of all.}
  max_new_tokens: {type: int, min: 2, default: null, help: Instead of the task's own.}
  mlperf_round:
    choices: [v5.0, v5.1, v6.0, v6.1]
    aliases: {"5.0": v5.0, "5.1": v5.1, "6.0": v6.0, "6.1": v6.1}
    default: null
    help: Whose seeds to use. By default the newest round that has the task.
  scorer:
    choices: [axs, reference]
    default: axs
    when_read: true
    help: Who works out accuracy_dict. It needs no new run.
  sut_name: {detected: true, help: A name for this system. By default the host's.}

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
    - {when: profile=demo, query: "demo_dataset,tasks:${task}"}
    - {when: task=mixtral, query: "downloaded,preprocessed,dataset_name=mixtral"}
    - {when: task=llama2, query: "downloaded,preprocessed,dataset_name=openorca"}
    - when: task=llama3_1,loadgen_scenario=SingleStream
      query: downloaded,preprocessed,dataset_name=cnndm_edge
    - query: downloaded,preprocessed,dataset_name=cnndm
  model:
    - path: ${model_path}
    - {when: hf_model., query: "downloaded,hf_model,repo_id=${hf_model}"}
    - when: profile=demo
      query: downloaded,hf_model,repo_id=HuggingFaceTB/SmolLM2-135M-Instruct,revision=12fd25f77366fa6b3b4b768ec3050bf629380bac
    - query: downloaded,checkpoint,model_name=${task}
