# For a recipe that loads a model and runs it on a device.
include: model.yaml
measurement: true
parameters:
  device:
    detected: true
    help: >-
      Where the model runs: cpu, cuda (all GPUs) or cuda:N. The default is cuda if there is a GPU.
