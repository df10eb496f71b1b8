"""Thins a cloud to voxels, without the table and without stray points."""

import numpy as np
from scipy.spatial import KDTree

VOXEL = 0.012  # m
RANGE = 1.2  # m from the base, along each axis: nothing further can be touched
TABLE = 0.015  # m above the table that always count as the table
NOISE = 0.008  # m that a camera's noise may add to its error of calibration
NEIGHBOURHOOD = 0.025  # m
LONELY = 4  # a voxel with fewer points than this in its neighbourhood is noise
OUTWEIGHED = 6  # so is one beside a voxel with this many times its points: it is a surface's spray
NEIGHBOURS = 8  # of a voxel, itself included
MOST = 5  # of those, a majority
FINE = 0.017  # m between points, from which a surface counts as a coarse camera's
COARSEST = 0.08  # m between points, beyond which they are only scatter


def table_ceiling(heights: np.ndarray, table: float, error: float) -> float:
    """The height, m, up to which points are the table's. It may appear up to ``error`` m too high.

    The table is looked for in the cloud, so that a good camera still sees low things on it.
    """
    rises = heights[:: len(heights) // 20_000 + 1] - table
    rises = rises[np.abs(rises) < error + NOISE]
    apparent = np.quantile(rises, 0.9) if len(rises) else 0.0
    return float(table + max(TABLE, apparent + VOXEL))


def thin(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The number of each voxel within reach that holds more than noise, in order, and the mean of its points, m."""
    near = np.abs(points) < RANGE
    points = points[near[:, 0] & near[:, 1] & near[:, 2]]
    side = int(2 * RANGE / VOXEL) + 1
    numbers = ((points + RANGE) / VOXEL).astype(np.int64) @ [side * side, side, 1]
    cells, voxel_of, counts = np.unique(numbers, return_inverse=True, return_counts=True)
    means = np.column_stack([np.bincount(voxel_of, axis) for axis in points.T]) / counts[:, None]
    doubtful = np.flatnonzero(counts < LONELY)
    tree = KDTree(means, balanced_tree=False)
    neighbours = tree.query(means[doubtful], LONELY, distance_upper_bound=_neighbourhood(tree))[1]
    around = np.append(counts, 0)[neighbours]
    strays = doubtful[(around.sum(axis=1) < LONELY) | (around.max(axis=1) > OUTWEIGHED * counts[doubtful])]
    return np.delete(cells, strays), np.delete(means, strays, axis=0)


def _neighbourhood(voxels: KDTree) -> float:
    """m. It is wider for a coarse camera, all of whose points would otherwise count as lonely."""
    if voxels.n < LONELY:
        return NEIGHBOURHOOD
    spacing = np.median(voxels.query(voxels.data[:: voxels.n // 200 + 1], LONELY)[0][:, -1])
    return float(2 * spacing) if FINE < spacing < COARSEST else NEIGHBOURHOOD


def is_spray(doubtful: np.ndarray, voxels: np.ndarray, surface: np.ndarray) -> np.ndarray:
    """Which ``doubtful`` points have most of their neighbours among the ``voxels`` that ``surface`` marks."""
    if not len(doubtful):
        return np.zeros(0, bool)
    neighbours = KDTree(voxels).query(doubtful, NEIGHBOURS, distance_upper_bound=2 * NEIGHBOURHOOD)[1]
    return np.append(surface, False)[neighbours].sum(axis=1) >= MOST


def within(points: np.ndarray, others: np.ndarray, radius: float) -> np.ndarray:
    """Which of ``points`` have one of ``others`` within ``radius``."""
    if not len(points):
        return np.zeros(0, bool)
    tree = KDTree(others, balanced_tree=False, compact_nodes=False)  # for one query, it is the building that counts
    return np.isfinite(tree.query(points, distance_upper_bound=radius)[0])
