summary: OpenAI's grader for MATH answers, at the commit that MLPerf uses.
provides: downloaded,grader_name=prm800k
revision: 1
measurement: false
download_size: 12699
resumable: true
adopt: false
run:
  - ${python}
  - ${programs}
  - fetch.pinned
  - https://raw.githubusercontent.com/openai/prm800k/7ecc794703b2877f63226f2477a49b34f9b25163/prm800k/grading
  - grader.py=9e8bbb6f504ee0d8068e1eca031d78174f1c925cfec391996fdf45c21bb016a9
  - math_normalize.py=13998bf8c35bdc8a76868c84e1704a78567e2552557fda69027cc186568d3a4d
