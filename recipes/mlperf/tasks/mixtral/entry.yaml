summary: MLPerf's Mixtral 8x7B, on GSM8K, OpenOrca and MBXP.
tags: [task]
task_name: mixtral
aliases: [mixtral-8x7b, mixtral_8x7b, moe]
published_as: mixtral

dataset: {query: "downloaded,preprocessed,dataset_name=mixtral"}
demo_dataset: {query: "demo_dataset,tasks:mixtral"}
sample_count: 15000
dataset_md5s: [ded6c711288c9bbca02929855557b8c1]
columns: {prompt: input, tokens: tok_input, target: gt_output, kind: dataset, id: id}
kinds: [GSM8K, OpenOrca, MBXP]

model: {query: "downloaded,checkpoint,model_name=mixtral"}
weight_count: 46700000000
architecture: {num_hidden_layers: 32, hidden_size: 4096, vocab_size: 32000, num_local_experts: 8}
tokenizer:
  query: downloaded,hf_model,repo_id=mistralai/Mixtral-8x7B-Instruct-v0.1,revision=a60832cb6c88d5cb6e507680d0e9996fbad77050,tokenizer_only+
repeats_bos: true
allows_sampling: false
min_new_tokens: 2
max_new_tokens: 1024
keeps_end_token: false
stop:
  - {text: "\n```\n", kind: MBXP, column: stop_sequence, ids: [13, 13940, 28832, 13], scored: true}

scenarios:
  Offline: {loadgen_name: mixtral-8x7b}
  Server: {loadgen_name: mixtral-8x7b, ttft_ms: 2000, tpot_ms: 200}

cleans_up_spaces: true # The reference program pins transformers 4.46.2.
metrics:
  - {name: rouge, kind: OpenOrca}
  - {name: gsm8k, kind: GSM8K}
  - {name: mbxp, kind: MBXP}
repeated_samples: counted
references: {rouge1: 45.5989, rouge2: 23.3526, rougeL: 30.4608, gsm8k: 73.66, mbxp: 60.16}
targets:
  tokens_per_sample: {min: 130.356, max: 160.49}

reference_program: {folder: language/mixtral-8x7b, dtype: float32, tokenizes_text: true}
