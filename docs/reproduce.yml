# Copy this to .github/workflows/. It runs a locked result again, and fails if a figure has moved.
name: Reproduce
on:
  push:
  workflow_dispatch:
permissions:
  contents: read
jobs:
  reproduce:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Install axs
        run: pip install '.[mlperf]' # In your own repository, give axs's git URL in place of the dot.
      - name: Reproduce
        run: axs reproduce tests/fixtures/demo.lock.json --junit=junit.xml --markdown="$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: reproduction
          path: junit.xml
