summary: MLPerf's GPT-J 6B, on CNN/DailyMail.
tags: [task]
task_name: gptj
aliases: [gpt-j, gptj-6b, gpt-j-6b]
published_as: gpt-?j

# MLCommons publishes only a script that builds GPT-J's dataset, so use Llama 3.1's articles.
dataset: {query: "downloaded,preprocessed,dataset_name=cnndm"}
demo_dataset: {query: "demo_dataset,tasks:gptj"}
sample_count: 13368
dataset_md5s: []
columns: {prompt: input, tokens: tok_input, target: output}
prompt: |-
  Below is an instruction that describes a task, paired with an input that provides further context. Write a response that appropriately completes the request.

  ### Instruction:
  Summarize the following news article:

  ### Input:
  {input}

  ### Response:

model: {query: "downloaded,checkpoint,model_name=gptj"}
weight_count: 6050000000
repeats_bos: true
allows_sampling: false
max_prompt_tokens: 1919
min_new_tokens: 30
max_new_tokens: 128
beams: 4

measures_tokens: false
scenarios:
  Offline: {loadgen_name: gptj}
  Server: {loadgen_name: gptj, latency_ms: 20000}
  SingleStream: {loadgen_name: gptj}

metrics: [rouge]
counts: [gen_len, gen_num]
references: {rouge1: 42.9865, rouge2: 20.1235, rougeL: 29.9881}
targets: {gen_len: 3615190.2}
