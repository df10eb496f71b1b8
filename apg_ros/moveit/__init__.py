"""MoveIt, which is optional: its planning scene as obstacles, and its planner for the way back to the start."""
