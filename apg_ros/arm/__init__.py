"""The robot's description, kinematics and collision shapes, and the obstacles around it."""
