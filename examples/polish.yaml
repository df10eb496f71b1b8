# For policy/polish.yaml: a jar stands on its figure.
start: [-0.14, -0.826, 1.034, 1.571, 1.281, 1.431]
goal: [0.34, 0, 0.12]
duration: 36
obstacles:
  - {name: jar, shape: cylinder, position: [0.32, 0.13, 0.07], radius: 0.03, height: 0.14}
