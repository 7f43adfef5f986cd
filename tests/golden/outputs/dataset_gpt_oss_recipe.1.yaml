source:
- https://inference.mlcommons-storage.org/metadata/gpt-oss-data
- --file=acc_eval_ref.parquet
- --md5=29d35424fc8d31461e73a7766446480e
