concurrency:
  requests:
    all: 'cache_prompt=false cache_salt=RANDOM ignore_eos=false max_tokens=1024 min_tokens=1 model="tiny"
      repeat_penalty=1.0 repetition_penalty=1.0 return_token_ids=true skip_special_tokens=false stream=true
      stream_options={"include_usage": true} temperature=0'
    each:
    - prompt=[1 30 94 75 79 ... (134 in all, e867ac6d68cb78ff) ... 275 86 201]
    - prompt=[1 30 94 75 79 ... (135 in all, 16f284615c77a2a1) ... 275 86 201]
    - prompt=[1 30 94 75 79 ... (196 in all, 7be00c7be3d2eba8) ... 275 86 201]
    - prompt=[1 30 94 75 79 ... (258 in all, b00bcdf9b20e3568) ... 275 86 201]
    distinct salts: 4
  figures:
  - failed_requests
  - goodput
  - latency_p50_ms
  - latency_p99_ms
  - samples_per_second
  - tokens_per_second
  - tpot_p50_ms
  - tpot_p99_ms
  - ttft_p50_ms
  - ttft_p99_ms
  - validity
rate:
  requests:
    all: 'cache_prompt=false cache_salt=RANDOM ignore_eos=true max_tokens=3 min_tokens=3 model="tiny"
      repeat_penalty=1.0 repetition_penalty=1.0 return_token_ids=true skip_special_tokens=false stream=true
      stream_options={"include_usage": true} temperature=0'
    each:
    - prompt=[1 261 277 277 274 277]
    - prompt=[1 263 274 263 267 270]
    - prompt=[1 274 274 263 261 267]
    - prompt=[1 277 267 261 274 270]
    distinct salts: 4
  figures:
  - failed_requests
  - goodput
  - latency_p50_ms
  - latency_p99_ms
  - samples_per_second
  - tokens_per_second
  - tpot_p50_ms
  - tpot_p99_ms
  - ttft_p50_ms
  - ttft_p99_ms
  - validity
