summary: Sample a model's responses under each combination of settings, and count their repetitions.
provides: generation
revision: 1
include: ../evaluation.yaml
parameters:
  prompts_path: {type: path, help: "One prompt a line; or JSON Lines, with text_key."}
  text_key: {default: null, help: The field of each line that is the prompt.}
  temperature: {type: list, default: [0, 0.8], help: 0 is greedy.}
  top_p: {type: list, default: [1], help: 1 is off.}
  top_k: {type: list, default: [0], help: 0 is off.}
  repetition_penalty: {type: list, default: [1], help: 1 is off.}
  samples: {type: int, min: 1, default: 1, help: Responses to each prompt under each setting.}
  max_new_tokens: {type: int, min: 1, default: 64, help: The longest response.}
  seed: {type: int, default: 0, help: "With the prompt and the sample's number, it seeds a response."}
  chat: {type: bool, default: false, help: Put each prompt in the model's chat template.}
check: ["${python}", "${programs}", models.generation, check]
run: ["${python}", "${programs}", models.generation]
