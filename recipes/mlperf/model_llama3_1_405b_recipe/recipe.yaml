summary: MLPerf's Llama-3.1-405B-Instruct checkpoint. For members of MLCommons, with CF_ACCESS_TOKEN set.
provides:
  - downloaded,checkpoint,model_name=llama3_1_405b
  - extracted,checkpoint,model_name=llama3_1_405b
revision: 1
measurement: false
download_size: 812e9 # 406 billion weights in bfloat16. Meta's own formats are skipped.
resumable: true
run:
  - ${python}
  - ${programs}
  - fetch.r2
  - https://llama3-1.mlcommons-storage.org/metadata/llama3-1-405b-instruct
  - --checkpoint
  - --size=812000000000
  - --gated
  - --skip
  - original/*
  - ".git*"
adopt: ["${python}", "${programs}", fetch.adopt, checkpoint, --model-type=llama]
