source:
- https://inference.mlcommons-storage.org/metadata/gpt-oss-model
- --checkpoint
- --size=65000000000
- --folder=gpt-oss-120b
- --skip
- original/*
- metal/*
