"""From what sensors report to obstacles: their velocities, and boxes around point clouds."""
