summary: Measure a model's perplexity and calibration error on a text, with a sliding window.
provides: perplexity
revision: 1
include: ../evaluation.yaml
parameters:
  text_path:
    type: path
    help: >-
      The text to evaluate: a text file, a JSON Lines file if you give text_key, or token ids in a
      .bin or .npy file.
  text_key:
    default: null
    help: >-
      The field that holds the text, in a JSON Lines file. The texts are joined with blank lines.
  token_dtype:
    choices: [uint16, uint32, int32, int64]
    default: null
    help: >-
      The integer type of the token ids in a .bin file. The default is uint16 if the vocabulary fits
      in that, and otherwise uint32.
  batch_size:
    type: int
    min: 1
    default: null
    help: How many windows go through the model at once. The default is 1.
  window: {type: int, min: 2, default: 1024, help: "The size of the sliding window, in tokens."}
  stride:
    type: int
    min: 1
    default: null
    help: How many tokens the window moves at each step. The default is half the window.
  max_tokens:
    {type: int, min: 2, default: null, help: Use only this many tokens from the start of the text.}
check: ["${python}", "${programs}", models.perplexity, check]
run: ["${python}", "${programs}", models.perplexity]
