greedy and sampled:
  figures:
    repeated_4grams temperature=0,repetition_penalty=1:
      about:
      - 0.0
      within: 0.0
    distinct_2 temperature=0,repetition_penalty=1:
      about:
      - 1.0
      within: 0.001
    repeated_4grams temperature=0,repetition_penalty=1.5:
      about:
      - 0.0
      within: 0.0
    distinct_2 temperature=0,repetition_penalty=1.5:
      about:
      - 1.0
      within: 0.001
    repeated_4grams temperature=0.8,repetition_penalty=1:
      about:
      - 0.0
      within: 0.0
    distinct_2 temperature=0.8,repetition_penalty=1:
      about:
      - 1.0
      within: 0.001
    repeated_4grams temperature=0.8,repetition_penalty=1.5:
      about:
      - 0.0
      within: 0.0
    distinct_2 temperature=0.8,repetition_penalty=1.5:
      about:
      - 1.0
      within: 0.001
  responses:
  - prompt: The bridge was closed on Monday.
    sample: 0
    temperature: 0.0
    top_p: 1.0
    top_k: 5.0
    repetition_penalty: 1.0
    response: "c\uFFFDk\uFFFD\uFFFD\x05"
    tokens: 6
    distinct_1: 1.0
    distinct_2: 1.0
    repeated_4grams: 0.0
  - prompt: Inspectors are running tests in the rain.
    sample: 0
    temperature: 0.0
    top_p: 1.0
    top_k: 5.0
    repetition_penalty: 1.0
    response: "\uFFFD\uFFFD\uFFFD\uFFFD\u0291\uFFFD\uFFFD"
    tokens: 8
    distinct_1: 1.0
    distinct_2: 1.0
    repeated_4grams: 0.0
  - prompt: The bridge was closed on Monday.
    sample: 0
    temperature: 0.0
    top_p: 1.0
    top_k: 5.0
    repetition_penalty: 1.5
    response: "\x19\uFFFD\uFFFD\uFFFD@\uFFFD6\uFFFD"
    tokens: 8
    distinct_1: 1.0
    distinct_2: 1.0
    repeated_4grams: 0.0
  - prompt: Inspectors are running tests in the rain.
    sample: 0
    temperature: 0.0
    top_p: 1.0
    top_k: 5.0
    repetition_penalty: 1.5
    response: "\uFFFD\uFFFD\uFFFD\uFFFD\u0291\uFFFD\uFFFD"
    tokens: 8
    distinct_1: 1.0
    distinct_2: 1.0
    repeated_4grams: 0.0
  - prompt: The bridge was closed on Monday.
    sample: 0
    temperature: 0.8
    top_p: 1.0
    top_k: 5.0
    repetition_penalty: 1.0
    response: "\x19\uFFFDj\uFFFD\"\uFFFDD"
    tokens: 8
    distinct_1: 1.0
    distinct_2: 1.0
    repeated_4grams: 0.0
  - prompt: Inspectors are running tests in the rain.
    sample: 0
    temperature: 0.8
    top_p: 1.0
    top_k: 5.0
    repetition_penalty: 1.0
    response: ":!\uFFFD\e\uFFFD the\uFFFD\uFFFD"
    tokens: 8
    distinct_1: 1.0
    distinct_2: 1.0
    repeated_4grams: 0.0
  - prompt: The bridge was closed on Monday.
    sample: 0
    temperature: 0.8
    top_p: 1.0
    top_k: 5.0
    repetition_penalty: 1.5
    response: "\x19\uFFFDj\uFFFD\"\uFFFD\v\uFFFD"
    tokens: 8
    distinct_1: 1.0
    distinct_2: 1.0
    repeated_4grams: 0.0
  - prompt: Inspectors are running tests in the rain.
    sample: 0
    temperature: 0.8
    top_p: 1.0
    top_k: 5.0
    repetition_penalty: 1.5
    response: ":!\uFFFD\e\uFFFD\uFFFDon\uFFFD"
    tokens: 8
    distinct_1: 1.0
    distinct_2: 1.0
    repeated_4grams: 0.0
