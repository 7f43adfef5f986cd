summary: Verify compliance test TEST09, which checks that the mean response length is in bounds.
provides: verified,compliance_test=TEST09
revision: 1
include: ../output_test.yaml
outputs: [TEST09/verify_output_len.txt]
