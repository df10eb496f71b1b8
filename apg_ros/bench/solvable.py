"""Proves that a scene has a way through, by RRT-Connect (Kuffner and LaValle).

It shares no search with the product. If the route search or the learner chose the scenes, they would be the
ones that suit them.
"""

import numpy as np

from apg_ros.arm.geometry import clearance
from apg_ros.arm.kinematics import POSITION, World

STEP = 0.5  # rad: the longest edge
RESOLUTION = 0.01  # rad: the most that a joint moves between two checked poses
EXTENSIONS = 3000


def find_way(
    world: World, start: np.ndarray, ends: np.ndarray, gap: float, random: np.random.Generator
) -> np.ndarray | None:
    """The corners of a path from ``start`` to one of ``ends`` that keeps ``gap`` m clear; None if none was found."""
    if not len(ends):
        return None
    limit = world.limits[POSITION]
    from_start = _Forest(world, start[None], gap)
    from_ends = _Forest(world, ends, gap)
    for turn in range(EXTENSIONS):
        one, other = (from_start, from_ends) if turn % 2 else (from_ends, from_start)
        if one.extend(random.uniform(-limit, limit)):
            while other.extend(one.poses[-1]):
                if np.allclose(other.poses[-1], one.poses[-1]):
                    return np.array(from_start.way_back()[::-1] + from_ends.way_back())
    return None


class _Forest:
    def __init__(self, world: World, roots: np.ndarray, gap: float) -> None:
        self._world = world
        self._gap = gap
        self.poses = roots
        self._parents = [-1] * len(roots)

    def extend(self, target: np.ndarray) -> bool:
        """Add a pose one step from the nearest one towards ``target``, if that step is clear."""
        nearest = int(np.square(self.poses - target).sum(axis=1).argmin())
        origin = self.poses[nearest]
        step = (target - origin) * STEP / max(float(np.linalg.norm(target - origin)), STEP)
        edge = np.linspace(origin, origin + step, int(np.abs(step).max() / RESOLUTION) + 2)
        if (clearance(self._world, edge, self._gap)[1] >= 0).any():
            return False
        self.poses = np.vstack([self.poses, edge[-1]])
        self._parents.append(nearest)
        return True

    def way_back(self) -> list[np.ndarray]:
        """From the newest pose to its root."""
        way = []
        node = len(self.poses) - 1
        while node >= 0:
            way.append(self.poses[node])
            node = self._parents[node]
        return way
