long:
  passed: false
  report: |
    {'exact_match': 0.0}
    TEST FAIL
    TEST07 was verified by axs, not by MLCommons' script
short:
  passed: null
  report: |
    {'exact_match': 100.0}
    TEST PASS
    TEST07 was verified by axs, not by MLCommons' script
