figures:
- latency_ms 4+2
- latency_ms 4+5
- latency_ms 9+2
- latency_ms 9+5
- tpot_ms 4+2
- tpot_ms 4+5
- tpot_ms 9+2
- tpot_ms 9+5
- ttft_ms 4+2
- ttft_ms 4+5
- ttft_ms 9+2
- ttft_ms 9+5
requests:
  all: 'cache_prompt=false cache_salt=RANDOM ignore_eos=true model="tiny" repeat_penalty=1.0 repetition_penalty=1.0
    return_token_ids=true skip_special_tokens=false stream=true stream_options={"include_usage": true}
    temperature=0'
  each:
  - max_tokens=5 min_tokens=5 prompt=[274 274 263 261 267 263 274 263 267]
  - max_tokens=5 min_tokens=5 prompt=[270 277 267 261 274 270 261 277 277]
  - max_tokens=5 min_tokens=5 prompt=[274 277 263 274 277 270 267 259 267]
  - max_tokens=2 min_tokens=2 prompt=[270 277 277 267 277 261 274 267 259]
  - max_tokens=2 min_tokens=2 prompt=[274 263 274 270 259 267 277 261 263]
  - max_tokens=2 min_tokens=2 prompt=[277 261 267 261 277 274 267 259 263]
  - max_tokens=5 min_tokens=5 prompt=[267 277 259 267]
  - max_tokens=5 min_tokens=5 prompt=[270 267 274 267]
  - max_tokens=5 min_tokens=5 prompt=[277 270 270 267]
  - max_tokens=2 min_tokens=2 prompt=[270 263 270 263]
  - max_tokens=2 min_tokens=2 prompt=[261 261 270 270]
  - max_tokens=2 min_tokens=2 prompt=[267 259 274 277]
  distinct salts: 12
