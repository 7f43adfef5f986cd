long:
  passed: null
  report: |
    {'tokens_per_sample': 1200.5}
    TEST PASS
    TEST09 was verified by axs, not by MLCommons' script
short:
  passed: false
  report: |
    {'tokens_per_sample': 8.5}
    TEST FAIL
    TEST09 was verified by axs, not by MLCommons' script
