summary: Check out a git repository at one commit.
provides: git_repo
revision: 1
measurement: false
parameters:
  url: {help: "The repository's URL, or anything else that git can fetch from."}
  checkout:
    default: HEAD
    pinned_by: commit
    help: The branch, tag or commit to check out. The result records the commit.
  repo_name:
    detected: true
    help: A name that queries can find the checkout by. The default is the last part of the URL.
run: ["${python}", "${programs}", fetch.git]
adopt: ["${python}", "${programs}", fetch.git]
