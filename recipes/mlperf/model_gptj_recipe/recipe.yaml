summary: MLPerf's GPT-J checkpoint, fine-tuned on CNN/DailyMail, with its tokenizer.
provides:
  - downloaded,checkpoint,model_name=gptj
  - extracted,checkpoint,model_name=gptj
revision: 1
measurement: false
download_size: 25e9
resumable: true
run:
  - ${python}
  - ${programs}
  - fetch.r2
  - https://inference.mlcommons-storage.org/metadata/gpt-j-model-checkpoint
  - --checkpoint
  - --size=25000000000
  - --tokenizer=https://huggingface.co/EleutherAI/gpt-j-6B/resolve/main
adopt: ["${python}", "${programs}", fetch.adopt, checkpoint, --model-type=gptj]
