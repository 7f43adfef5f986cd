summary: A git repository at one commit.
provides: git_repo
revision: 1
parameters:
  url: {help: Anything that git can fetch from.}
  checkout: {default: HEAD, pinned_by: commit, help: "A branch, tag or commit, which is recorded."}
  repo_name: {detected: true, help: A name to find it by. By default the URL's last part.}
run: ["${python}", "${programs}", fetch.git]
adopt: ["${python}", "${programs}", fetch.git]
