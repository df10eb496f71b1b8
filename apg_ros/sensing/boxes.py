"""Covers points with few boxes that hold little empty space."""

import numpy as np
from scipy.spatial import KDTree

from apg_ros.arm.obstacle import Obstacle

PADDING = 0.005  # m around the points: a surface goes on a little past its last one
EMPTY = 0.018  # m: a box may hold no place that is further than this from every point
PROBE_SPACING, MOST_PROBES = 0.03, 16  # m, and along a side


def fit_boxes(points: np.ndarray, everything: KDTree, name: str) -> list[Obstacle]:
    """Boxes around ``points``, m. ``everything`` holds them and all the other points, which also count as solid."""
    boxes, parts = [], [points] if len(points) else []
    while parts:
        part = parts.pop()
        middle = part.mean(axis=0)
        axes = np.linalg.eigh((part - middle).T @ (part - middle))[1]
        axes[:, 0] *= np.linalg.det(axes)  # a rotation, not a mirror
        local = (part - middle) @ axes
        low, high = local.min(axis=0), local.max(axis=0)
        counts = np.minimum(np.ceil((high - low) / PROBE_SPACING).astype(int) + 2, MOST_PROBES)
        probes = low + np.indices(counts.tolist()).reshape(3, -1).T / (counts - 1) * (high - low)
        if np.isfinite(everything.query(middle + probes @ axes.T, distance_upper_bound=EMPTY)[0]).all():
            boxes.append(Obstacle(name, "box", middle + axes @ (low + high) / 2, high - low + 2 * PADDING, axes))
        else:
            longest = (high - low).argmax()
            first_half = local[:, longest] <= (low + high)[longest] / 2
            parts += [part[first_half], part[~first_half]]
    return boxes
