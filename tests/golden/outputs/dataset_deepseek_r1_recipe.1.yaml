source:
- https://inference.mlcommons-storage.org/metadata/deepseek-r1-datasets-fp8-eval
- --file=mlperf_deepseek_r1_dataset_4388_fp8_eval.pkl
- --md5=994a30e4787831b8c8f6e44da7de67fe
