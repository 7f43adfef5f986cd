source:
- https://inference.mlcommons-storage.org/metadata/llama3-1-8b-sample-cnn-eval-5000
- --file=sample_cnn_eval_5000.json
- --md5=b9d994f8a8431c89f57b38d33b94a00d
