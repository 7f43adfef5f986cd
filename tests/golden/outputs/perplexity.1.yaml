sliding window:
  perplexity:
    about:
    - 1177.12
    within: 1.0
  token_nll:
    about:
    - 7.07083
    within: 0.007
  calibration_error:
    about:
    - 0.102256
    within: 0.0001
  token_count:
    about:
    - 58.0
    within: 0.06
