# A timeout ends any other run. A load test counts it as a failure, so there it decides the result.
parameters:
  request_timeout_s:
    type: float
    min: 0.1
    default: 3600
    help: How long to wait while the server sends no tokens, in seconds. The requests then fail.
