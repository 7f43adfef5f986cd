# For a recipe that also runs it.
include: model.yaml
measurement: true
parameters:
  device: {detected: true, help: "cpu, cuda (every GPU) or cuda:N. By default cuda if there is one."}
