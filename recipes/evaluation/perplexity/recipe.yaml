summary: A model's perplexity on a text, through a sliding window, with its calibration error.
provides: perplexity
revision: 1
include: ../evaluation.yaml
parameters:
  text_path: {type: path, help: "Text; JSON Lines, with text_key; or token ids in .bin or .npy."}
  text_key: {default: null, help: The field of each line. The lines' texts are joined by blank lines.}
  token_dtype:
    choices: [uint16, uint32, int32, int64]
    default: null
    help: Of the ids in a .bin file. By default uint16 if the vocabulary fits that, else uint32.
  batch_size: {type: int, min: 1, default: null, help: Windows in one pass. By default 1.}
  window: {type: int, min: 2, default: 1024, help: Tokens that the model sees at once.}
  stride: {type: int, min: 1, default: null, help: How far the window moves. By default half of it.}
  max_tokens: {type: int, min: 2, default: null, help: Take only the beginning of the text.}
check: ["${python}", "${programs}", models.perplexity, check]
run: ["${python}", "${programs}", models.perplexity]
