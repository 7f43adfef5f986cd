summary: MLPerf's gpt-oss-120b checkpoint.
provides:
  - downloaded,checkpoint,model_name=gpt_oss
  - extracted,checkpoint,model_name=gpt_oss
revision: 1
measurement: false
download_size: 65e9 # Copies of the weights in two other formats are skipped.
resumable: true
run:
  - ${python}
  - ${programs}
  - fetch.r2
  - https://inference.mlcommons-storage.org/metadata/gpt-oss-model
  - --checkpoint
  - --size=65000000000
  - --folder=gpt-oss-120b
  - --skip
  - original/*
  - metal/*
adopt: ["${python}", "${programs}", fetch.adopt, checkpoint, --model-type=gpt_oss]
