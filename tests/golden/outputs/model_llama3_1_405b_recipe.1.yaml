source:
- https://llama3-1.mlcommons-storage.org/metadata/llama3-1-405b-instruct
- --checkpoint
- --size=812000000000
- --gated
- --skip
- original/*
- .git*
