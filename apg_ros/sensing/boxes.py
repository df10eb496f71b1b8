"""Covers points with few boxes that hold little empty space."""

import numpy as np
from scipy.spatial import KDTree

from apg_ros.arm.obstacle import Obstacle

PADDING = 0.005  # m around the points: a surface goes on a little past its last one
EMPTY = 0.018  # m: a box may hold no place that is further than this from every point
PROBE_SPACING, MOST_PROBES = 0.03, 16  # m, and along a side
BOARD, STANDING_OUT = 0.032, 1.8  # m: a slice this thick is a board if it holds that many times its share of points
YAWS = np.radians(np.arange(0, 180, 0.5))
HEADINGS = np.array([np.cos(YAWS), np.sin(YAWS)])


def fit_boxes(points: np.ndarray, everything: KDTree, name: str) -> list[Obstacle]:
    """Boxes around ``points``, m. ``everything`` holds them and all the other points, which also count as solid."""
    boxes, parts = [], [points] if len(points) else []
    while parts:
        part = parts.pop()
        axes = min(_upright(part), _principal(part), key=lambda axes: (np.ptp(part @ axes, axis=0) + PADDING).prod())
        local = part @ axes
        low, high = local.min(axis=0), local.max(axis=0)
        counts = np.minimum(np.ceil((high - low) / PROBE_SPACING).astype(int) + 2, MOST_PROBES)
        probes = low + np.indices(counts.tolist()).reshape(3, -1).T / (counts - 1) * (high - low)
        if np.isfinite(everything.query(probes @ axes.T, distance_upper_bound=EMPTY)[0]).all():
            boxes.append(Obstacle(name, "box", axes @ (low + high) / 2, high - low + 2 * PADDING, axes))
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
    prominence = slices.mean(axis=0) * np.tile(size, 2) / BOARD * ~slices.all(axis=0)
    if prominence.max() > STANDING_OUT:
        return slices[:, prominence.argmax()]
    return points[:, size.argmax()] <= size.max() / 2
