summary: MLPerf's gpt-oss dataset for accuracy runs, with 4,395 rows.
provides:
  - downloaded,preprocessed,dataset_name=gpt_oss
  - downloaded,dataset_name=gpt_oss
revision: 1
measurement: false
resumable: true
run:
  - ${python}
  - ${programs}
  - fetch.r2
  - https://inference.mlcommons-storage.org/metadata/gpt-oss-data
  - --file=acc_eval_ref.parquet
  - --md5=29d35424fc8d31461e73a7766446480e
adopt: ["${python}", "${programs}", fetch.adopt, file, --md5=29d35424fc8d31461e73a7766446480e]
