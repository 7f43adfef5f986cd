summary: MLPerf's Mixtral dataset, with 5,000 rows each of GSM8K, OpenOrca and MBXP.
provides:
  - downloaded,preprocessed,dataset_name=mixtral
  - downloaded,dataset_name=mixtral
revision: 1
measurement: false
download_size: 75e6
resumable: true
run:
  - ${python}
  - ${programs}
  - fetch.r2
  - https://inference.mlcommons-storage.org/metadata/mixtral-8x7b-validation-dataset
  - --file=09292024_mixtral_15k_mintoken2_v1.pkl
  - --md5=ded6c711288c9bbca02929855557b8c1
adopt: ["${python}", "${programs}", fetch.adopt, file, --md5=ded6c711288c9bbca02929855557b8c1]
