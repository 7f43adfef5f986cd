HEAD:
  name: project
  files:
    top/sub/b.txt: beta
v1:
  name: project
  files:
    top/a.txt: alpha
    top/sub/b.txt: beta
