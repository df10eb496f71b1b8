# A job: take a cup from the table, carry it upright past a divider, set it on a shelf, and go home.
start: [-0.193, -0.065, 1.077, 1.571, 1.999, 1.378]
obstacles:
  - {name: cup, shape: cylinder, position: [0.3, -0.42, 0.06], radius: 0.025, height: 0.12}
  - {name: divider, shape: box, position: [0.53, 0, 0.1], size: [0.25, 0.02, 0.2]}
  - {name: shelf, shape: box, position: [0.38, 0.38, 0.11], size: [0.2, 0.34, 0.02], rpy: [0, 0, 0.785]}
  - {name: shelf_top, shape: box, position: [0.38, 0.38, 0.4], size: [0.2, 0.34, 0.02], rpy: [0, 0, 0.785]}
steps:
  - goal: [0.3, -0.42, 0.09]
    goal_orientation: [0.674, 0.674, 0.214, 0.214]  # level, and pointing away from the base
    grasp: cup
  - goal: [0.355, 0.355, 0.21]
    goal_orientation: [0.271, 0.271, 0.653, 0.653]
    place_on: shelf
    upright: true
  - joints: [-0.193, -0.065, 1.077, 1.571, 1.999, 1.378]
