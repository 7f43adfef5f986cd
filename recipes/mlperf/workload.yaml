# What is run: the task, its rows and its model.
parameters:
  task: {choices: [mixtral, llama2, llama3_1, gptj], aliases: {moe: mixtral}, help: The benchmark.}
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
  sut_name: {detected: true, help: A name for this system. By default the host's.}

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
    - {when: "hf_model.,framework!=openai", query: "downloaded,hf_model,repo_id=${hf_model}"}
    - when: profile=demo,hf_model!.
      query: downloaded,hf_model,repo_id=HuggingFaceTB/SmolLM2-135M-Instruct,revision=12fd25f77366fa6b3b4b768ec3050bf629380bac
    - {when: framework!=openai, query: "downloaded,checkpoint,model_name=${task}"}
