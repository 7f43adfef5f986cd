summary: MLPerf's Llama 3.1 dataset, with 13,368 articles of CNN/DailyMail.
provides:
  - downloaded,preprocessed,dataset_name=cnndm
  - downloaded,dataset_name=cnndm
revision: 1
measurement: false
download_size: 267e6
resumable: true
run:
  - ${python}
  - ${programs}
  - fetch.r2
  - https://inference.mlcommons-storage.org/metadata/llama3-1-8b-cnn-eval
  - --file=cnn_eval.json
  - --md5=c41c613c17794d117899fdcdeeadbe3c
adopt: ["${python}", "${programs}", fetch.adopt, file, --md5=c41c613c17794d117899fdcdeeadbe3c]
