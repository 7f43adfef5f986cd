summary: Sample a model's responses under a grid of settings, and measure how repetitive they are.
provides: generation
revision: 1
include: ../evaluation.yaml
parameters:
  prompts_path:
    type: path
    help: A text file with one prompt per line, or a JSON Lines file if you give text_key.
  text_key: {default: null, help: "The field that holds the prompt, in a JSON Lines file."}
  temperature:
    type: list
    default: [0, 0.8]
    help: The sampling temperatures to try. 0 means greedy decoding.
  top_p: {type: list, default: [1], help: The top-p (nucleus) thresholds to try. 1 turns top-p off.}
  top_k: {type: list, default: [0], help: The top-k limits to try. 0 turns top-k off.}
  repetition_penalty:
    {type: list, default: [1], help: The repetition penalties to try. 1 means no penalty.}
  samples:
    type: int
    min: 1
    default: 1
    help: How many responses to sample for each prompt and combination of settings.
  max_new_tokens:
    {type: int, min: 1, default: 64, help: The maximum number of tokens in a response.}
  seed:
    type: int
    default: 0
    help: The random seed. Each response is seeded from this, its prompt and its sample number.
  chat: {type: bool, default: false, help: Apply the model's chat template to each prompt.}
check: ["${python}", "${programs}", models.generation, check]
run: ["${python}", "${programs}", models.generation]
