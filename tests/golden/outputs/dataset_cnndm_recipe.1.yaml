source:
- https://inference.mlcommons-storage.org/metadata/llama3-1-8b-cnn-eval
- --file=cnn_eval.json
- --md5=c41c613c17794d117899fdcdeeadbe3c
