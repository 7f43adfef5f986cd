summary: Three model-written questions about a made-up shop.
tags: [task]
task_name: support
dataset: rows.jsonl
model: {query: "downloaded,hf_model,repo_id=HuggingFaceTB/SmolLM2-135M-Instruct"}
columns: {prompt: question, target: answer}
prompt: "The shop is in Oslo. It opens on Monday. Its owner is a baker.\nQ: {question}\nA:"
stop: ["\n", "."]
max_new_tokens: 16
metrics: [exact_match, "metrics.py:brevity"]
targets: {exact_match: 30}
