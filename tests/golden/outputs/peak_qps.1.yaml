no limit is reached:
- qps: 1000.0
  validity: VALID
  full: true
- qps: 2000.0
  validity: VALID
  full: true
rates for a capacity of 0.3:
- 4
- 2.0
- 1.0
- 0.5
- 0.25
- 0.354
- 0.297
- 0.324
- 0.31
rates for a capacity of 37:
- 4
- 8.0
- 16.0
- 32.0
- 64.0
- 45.3
- 38.1
- 34.9
- 36.5
