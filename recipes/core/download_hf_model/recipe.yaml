summary: A checkpoint from the Hugging Face hub, sharing its files with the hub's own cache.
provides: downloaded,hf_model
revision: 1
parameters:
  repo_id: {help: ORG/NAME on the hub.}
  revision: {default: main, pinned_by: commit, help: "A branch, tag or commit, which is recorded."}
  tokenizer_only: {type: bool, default: false, help: Leave the weights out.}
requirements: [huggingface-hub==2.8.0]
run: ["${python}", "${programs}", fetch.hugging_face]
adopt: ["${python}", "${programs}", fetch.adopt, checkpoint]
