summary: MLPerf's gpt-oss dataset for performance runs and TEST09, with 6,396 rows.
provides:
  - downloaded,preprocessed,dataset_name=gpt_oss_performance
  - downloaded,dataset_name=gpt_oss_performance
revision: 1
measurement: false
resumable: true
run:
  - ${python}
  - ${programs}
  - fetch.r2
  - https://inference.mlcommons-storage.org/metadata/gpt-oss-data
  - --file=perf_eval_ref.parquet
  - --md5=e4cd6cef6dd975f3e50c85b3279b358b
adopt: ["${python}", "${programs}", fetch.adopt, file, --md5=e4cd6cef6dd975f3e50c85b3279b358b]
