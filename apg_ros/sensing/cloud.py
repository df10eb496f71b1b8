"""What one depth camera says is in the arm's way, as boxes that stay put from one frame to the next."""

import numpy as np
from scipy.spatial import KDTree

from apg_ros.arm.geometry import distance_to, distance_to_obstacle
from apg_ros.arm.kinematics import LINKS, World, pose_links
from apg_ros.arm.obstacle import Obstacle
from apg_ros.arm.world import build_world
from apg_ros.jit import kernel
from apg_ros.sensing.boxes import fit_boxes

VOXEL = 0.012  # m
RANGE = 1.2  # m from the base, along each axis: nothing further can be touched
TABLE = 0.015  # m above the table that count as the table
OWN = 0.012  # m around the collision spheres in which a point counts as the arm's own
BLIND = OWN + 0.02  # m around them in which the camera cannot tell that something has gone
LONELY, NEIGHBOURHOOD = 4, 0.025  # a voxel with fewer points than this within that many m is noise
OUTWEIGHED = 6  # so is one beside a voxel with this many times its points: it is a surface's spray
LASTING = 4  # frames in a row that a voxel must be seen to be remembered: a moving arm's own stray points are not
SLACK = 0.003  # m that a voxel may lie outside a box and still count as in it
SUPPORT = 0.6  # share of a box's voxels that must remain for it to stand


@kernel
def _distances_to_arm(world: World, poses: np.ndarray, points: np.ndarray, within: float) -> np.ndarray:
    """From each point to the arm in whichever of ``poses`` is nearest, m; ``within`` at most."""
    frames, distances = np.zeros((LINKS, 3, 4)), np.full(len(points), within)
    for pose in poses:
        pose_links(world.origins, pose, frames)
        for index in range(len(points)):
            x, y, z = points[index, 0], points[index, 1], points[index, 2]
            for link in range(LINKS):
                distances[index] = distance_to(world, frames, -1 - link, x, y, z, distances[index])
    return distances


@kernel
def _holders(boxes: np.ndarray, points: np.ndarray) -> np.ndarray:
    """For each point, the first of the rows ``boxes`` that holds it, or -1."""
    holders = np.full(len(points), -1)
    for index in range(len(points)):
        for box in range(len(boxes)):
            if distance_to_obstacle(boxes, box, points[index, 0], points[index, 1], points[index, 2]) < SLACK:
                holders[index] = box
                break
    return holders


class CloudMap:
    def __init__(self, name: str) -> None:
        self._name, self._voxels = name, np.empty((0, 3))
        self._frames = np.empty(0, int)  # in how many frames in a row each voxel was seen
        self.boxes: list[Obstacle] = []
        self._support = np.empty(0)  # voxels in each box when it was fitted

    def update(
        self, points: np.ndarray, camera: np.ndarray | None, arm: World, poses: np.ndarray, table: float
    ) -> None:
        """Take in a frame's finite points, m in ``base_link``, seen from ``camera`` if that is known.

        The arm was at one of ``poses``. What it hides, or is too near to be told from, is remembered.
        """
        seen = _voxels(points[(np.abs(points).max(axis=1) < RANGE) & (points[:, 2] > table + TABLE)])
        seen = seen[_distances_to_arm(arm, poses, seen, OWN) >= OWN]
        earlier = KDTree(self._voxels).query(seen, distance_upper_bound=VOXEL)[1]
        kept = np.isinf(KDTree(seen).query(self._voxels, distance_upper_bound=VOXEL)[0]) & (self._frames >= LASTING)
        kept[kept] = _hidden(self._voxels[kept], camera, arm, poses)
        self._frames = np.r_[np.append(self._frames, 0)[earlier] + 1, self._frames[kept]]
        self._voxels = np.vstack([seen, self._voxels[kept]])

        holders = self._holders()
        standing = np.bincount(holders + 1, minlength=len(self.boxes) + 1)[1:] >= SUPPORT * self._support
        bare = self._voxels[~np.append(standing, False)[holders]]
        new = fit_boxes(bare, KDTree(self._voxels), self._name)
        if new or not standing.all():
            self.boxes = [box for box, stands in zip(self.boxes, standing, strict=True) if stands] + new
            counts = np.bincount(self._holders() + 1, minlength=len(self.boxes) + 1)[1:]
            self._support = np.r_[self._support[standing], np.maximum(counts[standing.sum() :], 1)]

    def _holders(self) -> np.ndarray:
        return _holders(build_world(self.boxes).obstacles[1:], self._voxels)


def _voxels(points: np.ndarray) -> np.ndarray:
    """The mean of the points in each voxel, less the stray ones."""
    side = int(2 * RANGE / VOXEL) + 1
    cells = ((points + RANGE) / VOXEL).astype(np.int64) @ [side * side, side, 1]
    _, voxel_of, counts = np.unique(cells, return_inverse=True, return_counts=True)
    means = np.column_stack([np.bincount(voxel_of, axis) for axis in points.T]) / counts[:, None]
    doubtful = np.flatnonzero(counts < LONELY)
    neighbours = KDTree(means).query(means[doubtful], LONELY, distance_upper_bound=NEIGHBOURHOOD)[1]
    around = np.append(counts, 0)[neighbours]
    stray = (around.sum(axis=1) < LONELY) | (around.max(axis=1) > OUTWEIGHED * counts[doubtful])
    return np.delete(means, doubtful[stray], axis=0)


def _hidden(points: np.ndarray, camera: np.ndarray | None, arm: World, poses: np.ndarray) -> np.ndarray:
    """Which points the arm keeps the camera from seeing. One nearer than the guard allows was the arm's own."""
    distances = _distances_to_arm(arm, poses, points, BLIND)
    hidden = distances < BLIND
    if camera is not None and len(points):
        steps = np.linspace(0, 1, 50)[:, None, None]
        rays = (points + steps * (camera - points)).reshape(-1, 3)
        hidden |= (_distances_to_arm(arm, poses[-1:], rays, OWN) < OWN).reshape(len(steps), -1).any(axis=0)
    return hidden & (distances > OWN / 2)
