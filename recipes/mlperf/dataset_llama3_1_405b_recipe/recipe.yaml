summary: MLPerf's 8,313 long prompts for Llama 3.1 405B.
provides:
  - downloaded,preprocessed,dataset_name=llama3_1_405b
  - downloaded,dataset_name=llama3_1_405b
revision: 1
measurement: false
resumable: true
run:
  - ${python}
  - ${programs}
  - fetch.r2
  - https://inference.mlcommons-storage.org/metadata/llama3-1-405b-dataset-8313
  - --file=mlperf_llama3.1_405b_dataset_8313_processed_fp16_eval.pkl
  - --md5=25d9f2085bbcacb07554cd7f4af303c9
adopt: ["${python}", "${programs}", fetch.adopt, file, --md5=25d9f2085bbcacb07554cd7f4af303c9]
