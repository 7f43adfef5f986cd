# The packages for reading datasets, tokenising and scoring. Runs require all of them, so that
# scoring can reuse the run's environment.
requirements:
  - huggingface-hub==2.8.0
  - jinja2>=3.1 # For chat templates. transformers does not require it.
  - msgspec==0.23.0
  - nltk==3.10.4
  - numpy==2.4.6
  - pandas==3.1.2
  - protobuf==7.37.1 # For checkpoints whose only tokenizer file is tokenizer.model.
  - pyarrow==27.0.0
  - rouge-score==0.1.2
  - sentencepiece==0.2.3
  - transformers==5.27.1
