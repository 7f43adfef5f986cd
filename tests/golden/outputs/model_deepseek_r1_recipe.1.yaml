source:
- https://inference.mlcommons-storage.org/metadata/deepseek-r1
- --checkpoint
- --size=685000000000
- --skip
- .git*
- figures/*
