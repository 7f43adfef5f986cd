summary: One more metric on a scored log, through Hugging Face's evaluate.
provides: evaluated
include: ../../mlperf/text_packages.yaml
requirements: [evaluate==0.4.6]
parameters:
  responses_path: {type: path, help: The responses.jsonl of a score.}
  metric: {type: path, or_name: true, help: "A metric's name on the hub, or its script or folder."}
  kind:
    aliases: {openorca: OpenOrca, gsm8k: GSM8K, mbxp: MBXP}
    default: OpenOrca
    help: Which rows, if the task has several kinds. Of Mixtral's, only OpenOrca's are prose.
  better:
    choices: [higher, lower, neither]
    default: null
    help: Which direction the gate treats as an improvement. Common metrics such as BLEU need none.
run: ["${python}", "${programs}", scoring.metric]
adopt: false
auto_update: true
sources:
  - ../../../programs/scoring/metric.py
  - ../../../programs/figures.py
