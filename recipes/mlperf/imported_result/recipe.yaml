summary: Read a published MLPerf result as a run; or every result of a tree.
provides: imported
revision: 1
parameters:
  results_path: {type: path, help: "A scenario's folder, or any folder above some."}
run: ["${python}", "${programs}", submission.importing]
adopt: false
