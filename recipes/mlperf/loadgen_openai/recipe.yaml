summary: Run vLLM, SGLang, llama.cpp or any OpenAI-compatible server under LoadGen.
provides: loadgen_output,framework=openai
revision: 1
include: [../loadgen.yaml, ../endpoint.yaml, ../text_packages.yaml]
requirements: [urllib3>=2.2]
needs:
  model: # Only its tokenizer, unless the server is ours to start.
    - path: ${model_path}
    - path: ${tokenizer_path}
    - {when: tokenizer_path., query: "downloaded,hf_model,repo_id=${tokenizer_path},tokenizer_only+"}
    - {when: "hf_model.,server_command.", query: "downloaded,hf_model,repo_id=${hf_model}"}
    - {when: hf_model., query: "downloaded,hf_model,repo_id=${hf_model},tokenizer_only+"}
    - when: profile=demo
      query: downloaded,hf_model,repo_id=HuggingFaceTB/SmolLM2-135M-Instruct,revision=12fd25f77366fa6b3b4b768ec3050bf629380bac
    - {when: server_command., query: "downloaded,checkpoint,model_name=${task}"}
    - when: task=mixtral
      query: downloaded,hf_model,repo_id=mistralai/Mixtral-8x7B-Instruct-v0.1,revision=a60832cb6c88d5cb6e507680d0e9996fbad77050,tokenizer_only+
    - when: task=llama2
      query: downloaded,hf_model,repo_id=meta-llama/Llama-2-70b-chat-hf,tokenizer_only+
    - query: downloaded,hf_model,repo_id=meta-llama/Llama-3.1-8B-Instruct,revision=be673f326cab4cd22ccfef76109faf68e41aa5f1,tokenizer_only+
resumable: loadgen_mode=AccuracyOnly
run: ["${python}", "${programs}", mlperf.run_openai]
