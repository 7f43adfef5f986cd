summary: Hold the mean length of a TEST09 log's responses against the task's bounds.
provides: verified,compliance_test=TEST09
include: ../output_test.yaml
outputs: [TEST09/verify_output_len.txt]
