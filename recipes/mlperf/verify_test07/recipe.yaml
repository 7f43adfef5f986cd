summary: Verify compliance test TEST07, which compares a log's score with the task's threshold.
provides: verified,compliance_test=TEST07
revision: 2
include: [../output_test.yaml, ../scoring_options.yaml]
parameters:
  dataset_path:
    {type: path, help: The dataset that the run used. The log's qsl_idx is an index into its rows.}
  tokenizer_path:
    type: path
    or_name: true
    help: "The tokenizer that decodes the log: a folder, or ORG/NAME on the Hugging Face hub."
needs:
  score: scored,task=${task},accuracy_log_path=${accuracy_log_path},dataset_path=${dataset_path},tokenizer_path=${tokenizer_path},targets-,sandbox=${sandbox},livecodebench_path=${livecodebench_path},prm800k_path=${prm800k_path}
outputs: [TEST07/verify_accuracy.txt]
