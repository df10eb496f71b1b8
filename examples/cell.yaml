# The job of cup.yaml, in a cell that other files describe. The cup is set on the lower board of the rack's mesh.
start: [-0.193, -0.065, 1.077, 1.571, 1.999, 1.378]
obstacles:
  - {name: rack, shape: mesh, file: rack.obj, scale: 0.001, position: [0.38, 0.38, 0], rpy: [0, 0, 0.785]}
obstacles_from: [cell.urdf]
steps:
  - goal: [0.3, -0.42, 0.09]
    goal_orientation: [0.674, 0.674, 0.214, 0.214]
    grasp: cup
  - goal: [0.355, 0.355, 0.21]
    goal_orientation: [0.271, 0.271, 0.653, 0.653]
    place_on: rack
    upright: true
  - joints: [-0.193, -0.065, 1.077, 1.571, 1.999, 1.378]
