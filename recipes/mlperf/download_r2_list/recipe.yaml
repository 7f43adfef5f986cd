summary: Every file of a list on MLCommons' storage, several at once, each checked against its md5.
provides: downloaded
revision: 1
parameters:
  r2_list: {help: "The URL of NAME.uri, beside which is NAME.md5."}
resumable: true
run: ["${python}", "${programs}", fetch.r2, "${r2_list}"]
adopt: false
