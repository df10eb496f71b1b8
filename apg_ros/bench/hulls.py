"""The arm as the rivals see it: a convex hull for each link. On its many spheres they would take far longer."""

from itertools import product

import numpy as np

from apg_ros.arm.robot import Robot

_CORNERS = np.array([corner for corner in product((-1, 0, 1), repeat=3) if any(corner)], float)
DIRECTIONS = _CORNERS / np.linalg.norm(_CORNERS, axis=1, keepdims=True)


def hull_points(robot: Robot) -> list[list[np.ndarray]]:
    """For each link, the points of each of its convex parts, m in its frame. Each link of a finger is a part."""
    parts = [[spheres] for spheres in robot.link_spheres]
    ends = np.cumsum([len(finger.spheres) for finger in robot.fingers])
    parts[robot.palm] += np.split(robot.finger_spheres(0.0), ends[:-1]) if robot.fingers else []
    return [[(each[:, None, :3] + each[:, None, 3:] * DIRECTIONS).reshape(-1, 3) for each in link] for link in parts]
