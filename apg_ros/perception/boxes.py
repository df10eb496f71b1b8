"""Covers points with few boxes that hold little empty space."""

import numpy as np
from scipy.spatial import KDTree

from apg_ros.arm.geometry import distance_to_obstacle
from apg_ros.arm.obstacle import Obstacle
from apg_ros.arm.robot import Robot
from apg_ros.arm.world import build_world
from apg_ros.jit import kernel

NAME = "seen by a camera"
SLACK = 0.003  # m that a point may lie outside a box and still count as in it
SUPPORT = 0.6  # share of a box's points that must remain for it to stand
BITE = 3  # points seen to have gone at once, from which their box is fitted again
PADDING = 0.005  # m around the points: a surface goes on a little past its last one
EMPTY = 0.018  # m: a box may hold no place that is further than this from every point
PROBE_SPACING = 0.03  # m
MOST_PROBES = 16  # along a side
BOARD = 0.032  # m: the thickness of a slice that may be a board
STANDING_OUT = 1.8  # times its share of the points that such a slice must hold
YAWS = np.radians(np.arange(0, 180, 0.5))
HEADINGS = np.array([np.cos(YAWS), np.sin(YAWS)])


class Cover:
    """Boxes that stay put from one frame to the next: each one that changes has the adapter look at its way again."""

    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self.boxes: list[Obstacle] = []
        self._rows = build_world(robot).obstacles[1:]
        self._support = np.empty(0)  # points in each box when it was fitted

    def update(self, points: np.ndarray, holders: np.ndarray, emptied: np.ndarray) -> np.ndarray:
        """Cover ``points``, m, and return the number of each one's box.

        ``holders`` are the numbers that they had before, or -1. ``emptied`` are those of the points that have gone.
        """
        holders = _holders(self._rows, points, holders)
        standing = (self._tally(holders) >= SUPPORT * self._support) & (self._tally(emptied) < BITE)
        bare = ~np.append(standing, False)[holders]
        if standing.all() and not bare.any():
            return holders
        renumbered = np.append(np.where(standing, standing.cumsum() - 1, -1), -1)
        kept = [box for box, stands in zip(self.boxes, standing, strict=True) if stands]
        self.boxes = kept + _fit_boxes(points[bare], KDTree(points, balanced_tree=False))
        self._rows = build_world(self._robot, self.boxes).obstacles[1:]
        holders = _holders(self._rows, points, renumbered[holders])
        self._support = np.r_[self._support[standing], np.maximum(self._tally(holders)[len(kept) :], 1)]
        return holders

    def _tally(self, holders: np.ndarray) -> np.ndarray:
        return np.bincount(holders + 1, minlength=len(self.boxes) + 1)[1:]


@kernel
def _holders(boxes: np.ndarray, points: np.ndarray, likely: np.ndarray) -> np.ndarray:
    """For each point, one of the rows ``boxes`` that holds it, or -1. Its ``likely`` one is tried first."""
    holders = np.full(len(points), -1)
    for index in range(len(points)):
        for turn in range(len(boxes)):
            box = (max(likely[index], 0) + turn) % len(boxes)
            if distance_to_obstacle(boxes, box, points[index, 0], points[index, 1], points[index, 2]) < SLACK:
                holders[index] = box
                break
    return holders


def _fit_boxes(points: np.ndarray, everything: KDTree) -> list[Obstacle]:
    """Boxes around ``points``, m. ``everything`` holds them and all the other points, which also count as solid."""
    boxes = []
    parts = [points] if len(points) else []
    while parts:
        part = parts.pop()
        axes = min(_upright(part), _principal(part), key=lambda axes: (np.ptp(part @ axes, axis=0) + PADDING).prod())
        local = part @ axes
        low = local.min(axis=0)
        high = local.max(axis=0)
        counts = np.minimum(np.ceil((high - low) / PROBE_SPACING).astype(int) + 2, MOST_PROBES)
        probes = low + np.indices(counts.tolist()).reshape(3, -1).T / (counts - 1) * (high - low)
        if np.isfinite(everything.query(probes @ axes.T, distance_upper_bound=EMPTY)[0]).all():
            boxes.append(Obstacle(NAME, "box", axes @ (low + high) / 2, high - low + 2 * PADDING, axes))
        else:
            first = _cut(local - low)
            parts += [part[first], part[~first]]
    return boxes


def _principal(points: np.ndarray) -> np.ndarray:
    centred = points - points.mean(axis=0)
    axes = np.linalg.eigh(centred.T @ centred)[1]
    axes[:, 0] *= np.linalg.det(axes)  # a rotation, not a mirror
    return axes


def _upright(points: np.ndarray) -> np.ndarray:
    """The axes of the upright box with the least footprint. Most things in a cell stand upright."""
    widths = np.ptp(points[:: len(points) // 1000 + 1, :2] @ HEADINGS, axis=0).reshape(2, -1)
    cosine, sine = HEADINGS[:, widths.prod(axis=0).argmin()]
    return np.array([[cosine, -sine, 0], [sine, cosine, 0], [0, 0, 1]])


def _cut(points: np.ndarray) -> np.ndarray:
    """Which points to part from the rest: a board along a face of their box, if there is one, and else a half."""
    size = points.max(axis=0)
    slices = np.hstack([points, size - points]) < BOARD
    prominence = slices.mean(axis=0) * np.tile(size, 2) / BOARD
    prominence[slices.all(axis=0)] = 0  # such a cut would part nothing
    if prominence.max() > STANDING_OUT:
        return slices[:, prominence.argmax()]
    return points[:, size.argmax()] <= size.max() / 2
