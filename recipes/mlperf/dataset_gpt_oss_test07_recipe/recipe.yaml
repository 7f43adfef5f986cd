summary: MLPerf's gpt-oss dataset for TEST07, with 990 rows of GPQA.
provides:
  - downloaded,preprocessed,dataset_name=gpt_oss_test07
  - downloaded,dataset_name=gpt_oss_test07
revision: 1
measurement: false
resumable: true
run:
  - ${python}
  - ${programs}
  - fetch.r2
  - https://inference.mlcommons-storage.org/metadata/gpt-oss-data
  - --file=acc_eval_compliance_gpqa.parquet
  - --md5=e35e6bc6d7343df1930501bb61e61260
adopt: ["${python}", "${programs}", fetch.adopt, file, --md5=e35e6bc6d7343df1930501bb61e61260]
