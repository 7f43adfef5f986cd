source:
- https://inference.mlcommons-storage.org/metadata/gpt-oss-data
- --file=perf_eval_ref.parquet
- --md5=e4cd6cef6dd975f3e50c85b3279b358b
