# What it takes to read datasets, tokenise and score. A run asks for these too, so that the
# environment built for it also serves its scoring.
requirements:
  - huggingface-hub==2.8.0
  - nltk==3.10.4
  - numpy==2.4.6
  - pandas==3.1.2
  - protobuf==7.37.1 # For checkpoints whose only tokenizer file is tokenizer.model.
  - pyarrow==27.0.0
  - rouge-score==0.1.2
  - sentencepiece==0.2.3
  - transformers==5.27.1
