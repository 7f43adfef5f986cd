source:
- https://inference.mlcommons-storage.org/metadata/llama3-1-405b-dataset-8313
- --file=mlperf_llama3.1_405b_dataset_8313_processed_fp16_eval.pkl
- --md5=25d9f2085bbcacb07554cd7f4af303c9
