start: [0, -0.28, 1.309, 0, -1.047, 0]
goal: [0.25, -0.35, 0.12]
tasks:
  custom: keep_high.py:keep_high
