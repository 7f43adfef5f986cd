source:
- https://inference.mlcommons-storage.org/metadata/gpt-j-model-checkpoint
- --checkpoint
- --size=25000000000
- --tokenizer=https://huggingface.co/EleutherAI/gpt-j-6B/resolve/main
