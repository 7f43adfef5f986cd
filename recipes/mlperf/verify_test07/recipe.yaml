summary: Hold the score of a TEST07 log against the task's threshold.
provides: verified,compliance_test=TEST07
include: ../output_test.yaml
parameters:
  dataset_path: {type: path, help: The rows that the log's qsl_idx counts.}
  tokenizer_path: {type: path, or_name: true, help: "A folder, or a model on the Hugging Face hub."}
  sandbox:
    {type: bool, default: null, help: "For scoring code. By default, where it works."}
needs:
  score: scored,task=${task},accuracy_log_path=${accuracy_log_path},dataset_path=${dataset_path},tokenizer_path=${tokenizer_path},targets-,sandbox=${sandbox}
outputs: [TEST07/verify_accuracy.txt]
