a folder:
  top/a.txt: alpha
  top/sub/b.txt: beta
