zip:
  top/a.txt: alpha
  top/sub/b.txt: beta
tar, stripped:
  a.txt: alpha
  sub/b.txt: beta
