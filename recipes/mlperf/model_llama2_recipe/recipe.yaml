summary: MLPerf's Llama-2-70B-Chat checkpoint. For members of MLCommons, with CF_ACCESS_TOKEN set.
provides:
  - downloaded,checkpoint,model_name=llama2
  - extracted,checkpoint,model_name=llama2
revision: 1
measurement: false
download_size: 138e9 # 69 billion weights in float16. The copies in .bin and .git are skipped.
resumable: true
run:
  - ${python}
  - ${programs}
  - fetch.r2
  - https://llama2.mlcommons-storage.org/metadata/llama-2-70b-chat-hf
  - --gated
  - --checkpoint
  - --size=138000000000
  - --skip
  - "*.bin"
  - "*.bin.index.json"
  - ".git*"
adopt: ["${python}", "${programs}", fetch.adopt, checkpoint, --model-type=llama]
