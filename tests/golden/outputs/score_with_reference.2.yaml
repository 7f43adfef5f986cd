llama2:
  printed: |
    --checkpoint-path tokenizer --dtype int32 --mlperf-accuracy-file log.json --dataset-file rows.pkl
    ['again', 'input', 'output', 'response'] 77
    {'rouge1': np.float64(44.5), 'rouge2': 22.1, 'rougeL': 20.0, 'tokens_per_sample': 300.0}
  scores:
    rouge1: 44.5
    rouge2: 22.1
    rougeL: 20.0
    tokens_per_sample: 300.0
