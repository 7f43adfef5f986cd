summary: Download a model from the Hugging Face hub, sharing its files with the hub's local cache.
provides: downloaded,hf_model
revision: 1
measurement: false
parameters:
  repo_id: {help: "The model's name on the hub, as ORG/NAME."}
  revision:
    default: main
    pinned_by: commit
    help: The branch, tag or commit to download. The result records the commit.
  tokenizer_only:
    {type: bool, default: false, help: "Skip the weights, for when only the tokenizer is needed."}
requirements: [huggingface-hub==2.8.0]
run: ["${python}", "${programs}", fetch.hugging_face]
adopt: ["${python}", "${programs}", fetch.adopt, checkpoint]
