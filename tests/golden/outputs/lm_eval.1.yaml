likelihoods:
  last_word.perplexity:
    about:
    - 503646000.0
    within: 500000.0
  last_word.acc:
    about:
    - 0.0
    within: 0.0
