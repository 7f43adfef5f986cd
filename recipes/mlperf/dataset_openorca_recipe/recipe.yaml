summary: MLPerf's Llama 2 dataset, with 24,576 rows of OpenOrca.
provides:
  - downloaded,preprocessed,dataset_name=openorca
  - downloaded,dataset_name=openorca
revision: 1
measurement: false
download_size: 418e6 # An upper bound: the size of the whole folder that holds this file.
resumable: true
run:
  - ${python}
  - ${programs}
  - fetch.r2
  - https://inference.mlcommons-storage.org/metadata/llama-2-70b-open-orca-dataset
  - --file=open_orca_gpt4_tokenized_llama.sampled_24576.pkl.gz
  - --md5=c247a315b9328365f66d2c2585b35cd4
adopt: ["${python}", "${programs}", fetch.adopt, file, --md5=c247a315b9328365f66d2c2585b35cd4]
