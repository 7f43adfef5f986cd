summary: A service that speaks KServe's V1 protocol, and takes and gives token ids.
tags: [system]
framework: kserve
code: system.py
remote: true
parameters:
  predict_url: {help: "Such as http://HOST:8080/v1/models/NAME:predict"}
  concurrency: {type: int, min: 1, default: 16, help: The most requests open at once.}
