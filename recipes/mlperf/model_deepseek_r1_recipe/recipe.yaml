summary: MLPerf's DeepSeek-R1 checkpoint.
provides:
  - downloaded,checkpoint,model_name=deepseek_r1
  - extracted,checkpoint,model_name=deepseek_r1
revision: 1
measurement: false
download_size: 685e9 # 685 billion weights, most in 8 bits.
resumable: true
run:
  - ${python}
  - ${programs}
  - fetch.r2
  - https://inference.mlcommons-storage.org/metadata/deepseek-r1
  - --checkpoint
  - --size=685000000000
  - --skip
  - ".git*"
  - figures/*
adopt: ["${python}", "${programs}", fetch.adopt, checkpoint, --model-type=deepseek_v3]
