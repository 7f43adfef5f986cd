summary: MLPerf's 4,388 questions for DeepSeek-R1.
provides:
  - downloaded,preprocessed,dataset_name=deepseek_r1
  - downloaded,dataset_name=deepseek_r1
revision: 1
measurement: false
resumable: true
run:
  - ${python}
  - ${programs}
  - fetch.r2
  - https://inference.mlcommons-storage.org/metadata/deepseek-r1-datasets-fp8-eval
  - --file=mlperf_deepseek_r1_dataset_4388_fp8_eval.pkl
  - --md5=994a30e4787831b8c8f6e44da7de67fe
adopt: ["${python}", "${programs}", fetch.adopt, file, --md5=994a30e4787831b8c8f6e44da7de67fe]
