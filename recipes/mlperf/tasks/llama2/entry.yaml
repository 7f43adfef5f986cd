summary: MLPerf's Llama 2 70B, on OpenOrca.
tags: [task]
task_name: llama2
aliases: [llama2-70b, llama2_70b]
published_as: llama2

dataset: {query: "downloaded,preprocessed,dataset_name=openorca"}
demo_dataset: {query: "demo_dataset,tasks:llama2"}
sample_count: 24576
dataset_md5s: [c247a315b9328365f66d2c2585b35cd4]
columns: {prompt: input, tokens: tok_input, target: output}

model: {query: "downloaded,checkpoint,model_name=llama2"}
weight_count: 69000000000
architecture: {num_hidden_layers: 80, hidden_size: 8192, vocab_size: 32000}
tokenizer: {query: "downloaded,hf_model,repo_id=meta-llama/Llama-2-70b-chat-hf,tokenizer_only+"}
repeats_bos: true
allows_sampling: false
max_new_tokens: 1024

scenarios:
  Offline: {loadgen_name: llama2-70b}
  Server: {loadgen_name: llama2-70b, ttft_ms: 2000, tpot_ms: 200}
  Interactive: {loadgen_name: llama2-70b-interactive, ttft_ms: 450, tpot_ms: 40}

cleans_up_spaces: true # The reference program pins transformers 4.31.0.
metrics: [rouge]
references: {rouge1: 44.4312, rouge2: 22.0352, rougeL: 28.6162}
targets:
  tokens_per_sample: {min: 265.005, max: 323.895}

reference_program:
  folder: language/llama2-70b
  offline_prompt_tokens: 1024
  server_drops_first_token: true
