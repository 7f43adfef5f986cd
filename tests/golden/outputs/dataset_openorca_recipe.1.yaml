source:
- https://inference.mlcommons-storage.org/metadata/llama-2-70b-open-orca-dataset
- --file=open_orca_gpt4_tokenized_llama.sampled_24576.pkl.gz
- --md5=c247a315b9328365f66d2c2585b35cd4
