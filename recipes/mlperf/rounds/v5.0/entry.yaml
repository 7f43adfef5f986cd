summary: MLPerf Inference v5.0.
tags: [mlperf_round]
round_name: v5.0
aliases: ["5.0"]
seeds:
  qsl: 6023615788873153749
  sample_index: 15036839855038426416
  schedule: 9933818062894767841
benchmarks:
  mixtral: [mixtral-8x7b]
  llama2: [llama2-70b-99, llama2-70b-99.9]
  gptj: [gptj-99, gptj-99.9]
  llama3_1_405b: [llama3.1-405b]
submissions: false
