source:
- https://llama2.mlcommons-storage.org/metadata/llama-2-70b-chat-hf
- --gated
- --checkpoint
- --size=138000000000
- --skip
- '*.bin'
- '*.bin.index.json'
- .git*
