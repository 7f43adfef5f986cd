summary: MLPerf's Llama-3.1-8B-Instruct checkpoint. For members of MLCommons, with CF_ACCESS_TOKEN set.
provides:
  - downloaded,checkpoint,model_name=llama3_1
  - extracted,checkpoint,model_name=llama3_1
revision: 1
measurement: false
download_size: 16e9 # 8 billion weights in bfloat16. The copy in Meta's own format is skipped.
resumable: true
run:
  - ${python}
  - ${programs}
  - fetch.r2
  - https://llama3-1.mlcommons-storage.org/metadata/llama3-1-8b-instruct
  - --gated
  - --checkpoint
  - --size=16000000000
  - --skip
  - original/*
  - ".git*"
adopt: ["${python}", "${programs}", fetch.adopt, checkpoint, --model-type=llama]
