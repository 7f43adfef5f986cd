summary: MLPerf's Llama 3.1 405B, on long-context summaries, retrieval and question answering.
tags: [task]
task_name: llama3_1_405b
aliases: [llama3.1-405b, llama3_1-405b]
published_as: llama3.1-405b

dataset: {query: "downloaded,preprocessed,dataset_name=llama3_1_405b"}
demo_dataset: demo.jsonl # Model-written, and in the demo model's chat format.
sample_count: 8313
dataset_md5s: [25d9f2085bbcacb07554cd7f4af303c9]
columns: {prompt: input, tokens: tok_input, target: gt_output, kind: metric}
kinds: [rouge, niah_em, qa_em]

model: {query: "downloaded,checkpoint,model_name=llama3_1_405b"}
weight_count: 405900000000
architecture: {num_hidden_layers: 126, hidden_size: 16384, vocab_size: 128256}
tokenizer:
  query: downloaded,hf_model,repo_id=meta-llama/Llama-3.1-405B-Instruct,revision=be673f326cab4cd22ccfef76109faf68e41aa5f1,tokenizer_only+
allows_sampling: false
min_new_tokens: 2
max_new_tokens: 2000 # As in the reference program. The rules' table says 20,000.
demo_max_new_tokens: 96

scenarios:
  Offline: {loadgen_name: llama3_1-405b}
  Server: {loadgen_name: llama3_1-405b, ttft_ms: 6000, tpot_ms: 175}
  Interactive: {loadgen_name: llama3_1-405b-interactive, ttft_ms: 4500, tpot_ms: 80}

cleans_up_spaces: true # The reference program pins transformers 4.46.2.
metrics:
  - {name: rouge_l, kind: rouge}
  - {name: needles, kind: niah_em, into: exact_match}
  - {name: short_answer, kind: qa_em, into: exact_match}
counts: [gen_len, gen_num, gen_tok_len, tokens_per_sample]
references: {rougeL: 21.6666, exact_match: 90.1335}
targets:
  tokens_per_sample: {min: 616.212, max: 753.148}
