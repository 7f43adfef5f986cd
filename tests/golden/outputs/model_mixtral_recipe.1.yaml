source:
- https://inference.mlcommons-storage.org/metadata/mixtral-8x7b-model-checkpoint
- --checkpoint
- --size=187000000000
- --tokenizer=https://huggingface.co/mistralai/Mixtral-8x7B-Instruct-v0.1/resolve/a60832cb6c88d5cb6e507680d0e9996fbad77050
