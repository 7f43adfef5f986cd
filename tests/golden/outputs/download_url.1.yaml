a file:
  a.txt: alpha
