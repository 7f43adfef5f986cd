summary: MLPerf's Llama 3.1 dataset for the edge category, with 5,000 articles of CNN/DailyMail.
provides:
  - downloaded,preprocessed,dataset_name=cnndm_edge
  - downloaded,dataset_name=cnndm_edge
revision: 1
measurement: false
download_size: 101e6
resumable: true
run:
  - ${python}
  - ${programs}
  - fetch.r2
  - https://inference.mlcommons-storage.org/metadata/llama3-1-8b-sample-cnn-eval-5000
  - --file=sample_cnn_eval_5000.json
  - --md5=b9d994f8a8431c89f57b38d33b94a00d
adopt: ["${python}", "${programs}", fetch.adopt, file, --md5=b9d994f8a8431c89f57b38d33b94a00d]
