summary: A model's perplexity on a text, through a sliding window, with its calibration error.
provides: perplexity
revision: 1
include: ../evaluation.yaml
parameters:
  text_path: {type: path, help: "A text file; or JSON Lines, with text_key."}
  text_key: {default: null, help: The field of each line. The lines' texts are joined by blank lines.}
  window: {type: int, min: 2, default: 1024, help: Tokens that the model sees at once.}
  stride: {type: int, min: 1, default: null, help: How far the window moves. By default half of it.}
  max_tokens: {type: int, min: 2, default: null, help: Take only the beginning of the text.}
check: ["${python}", "${programs}", models.perplexity, check]
run: ["${python}", "${programs}", models.perplexity]
