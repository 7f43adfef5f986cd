summary: MLPerf Inference v4.1.
tags: [mlperf_round]
round_name: v4.1
aliases: ["4.1"]
seeds:
  qsl: 3066443479025735752
  sample_index: 10688027786191513374
  schedule: 14962580496156340209
benchmarks:
  mixtral: [mixtral-8x7b]
  llama2: [llama2-70b-99, llama2-70b-99.9]
  gptj: [gptj-99, gptj-99.9]
submissions: false
