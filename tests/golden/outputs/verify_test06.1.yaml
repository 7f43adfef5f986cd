long:
  passed: true
  report: |
    First token check pass: Skipped
    EOS check pass: True
    Sample length check pass: True
    TEST06 was verified by axs, not by MLCommons' script
short:
  passed: true
  report: |
    First token check pass: Skipped
    EOS check pass: True
    Sample length check pass: True
    TEST06 was verified by axs, not by MLCommons' script
two ends:
  passed: false
  report: |
    First token check pass: Skipped
    EOS check pass: False
    Sample length check pass: True
    TEST06 was verified by axs, not by MLCommons' script
