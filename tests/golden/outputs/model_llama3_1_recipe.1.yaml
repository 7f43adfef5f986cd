source:
- https://llama3-1.mlcommons-storage.org/metadata/llama3-1-8b-instruct
- --gated
- --checkpoint
- --size=16000000000
- --skip
- original/*
- .git*
