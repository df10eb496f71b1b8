"""Adaptive Policy Gradient and the Koopman model. Nothing here knows of arms or of ROS."""
