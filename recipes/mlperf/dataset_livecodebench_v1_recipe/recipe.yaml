summary: The test cases for LiveCodeBench's first 400 problems.
provides: downloaded,dataset_name=livecodebench_v1
revision: 1
measurement: false
download_size: 1252609773
resumable: true
adopt: false
run:
  - ${python}
  - ${programs}
  - fetch.pinned
  - https://huggingface.co/datasets/livecodebench/code_generation_lite/resolve/0fe84c3912ea0c4d4a78037083943e8f0c4dd505
  - test.jsonl=2bd02b38beb48e8c46b5b9987095d999ff38cd8efc255ea5d58974317c48f63f
