summary: Download the files of a list on MLCommons' storage in parallel, and check their MD5 sums.
provides: downloaded
revision: 1
parameters:
  r2_list: {help: The URL of the list's NAME.uri file. NAME.md5 must be in the same folder.}
resumable: true
run: ["${python}", "${programs}", fetch.r2, "${r2_list}"]
adopt: false
