action: joint_velocity
model: model.onnx
observation:
- joint_position
- joint_velocity
- goal_position
