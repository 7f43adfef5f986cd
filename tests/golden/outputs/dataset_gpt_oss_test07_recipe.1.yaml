source:
- https://inference.mlcommons-storage.org/metadata/gpt-oss-data
- --file=acc_eval_compliance_gpqa.parquet
- --md5=e35e6bc6d7343df1930501bb61e61260
