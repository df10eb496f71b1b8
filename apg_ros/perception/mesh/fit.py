"""Tight oriented boxes around triangles."""

import numpy as np
from scipy.spatial import ConvexHull

from apg_ros.arm.obstacle import Obstacle, box_around
from apg_ros.perception.mesh.shells import area_vectors

MOST_POINTS = 2000  # from which axes are guessed
NORMALS = 128  # that are drawn to find the commonest
PARALLEL = 0.9995  # the cosine between two normals that count as one
GROWTH = 0.005  # m added to each side when boxes are compared, or a flat one would have no volume
BETTER = 0.98  # share of the volume that other axes must get under to be preferred


def tight_boxes(points: np.ndarray, triangles: np.ndarray, usual: np.ndarray) -> list[Obstacle]:
    """A few around all ``points``, m, the least first. They have the ``usual`` axes, and those of ``triangles``."""
    random = np.random.default_rng(0)
    sample = points if len(points) <= MOST_POINTS else points[random.integers(len(points), size=MOST_POINTS)]
    centred = sample - sample.mean(axis=0)
    rotations = []
    directions = [np.linalg.eigh(centred.T @ centred)[1][:, 0]]
    vectors = area_vectors(triangles)
    areas = np.linalg.norm(vectors, axis=1)
    if areas.any():
        drawn = random.choice(len(areas), NORMALS, p=areas / areas.sum())
        normals = vectors[drawn] / areas[drawn, None]
        first = _commonest(normals)
        across = normals[np.abs(normals @ first) < 0.01]
        if len(across):
            rotations.append(_axes(first, _commonest(across)))
        along, _, mean = np.linalg.eigh(normals.T @ normals)[1].T  # a prism's axis, and a cap's
        directions += [first, along, mean]
    rotations += [_least_rectangle(centred, direction) for direction in directions]
    kept = box_around(points, usual)
    others = [box_around(points, rotation) for rotation in rotations]
    return sorted([kept, *others], key=lambda box: volume(box) * (BETTER if box is kept else 1))


def volume(box: Obstacle) -> float:
    return float((box.size + GROWTH).prod())


def _commonest(normals: np.ndarray) -> np.ndarray:
    cosines = normals @ normals.T
    alike = np.abs(cosines) > PARALLEL
    most = alike.sum(axis=1).argmax()
    total = (np.sign(cosines[most]) * alike[most]) @ normals
    return total / np.linalg.norm(total)


def _axes(first: np.ndarray, towards: np.ndarray) -> np.ndarray:
    """The rotation whose x is the unit vector ``first``, and whose y is nearest to ``towards``."""
    second = towards - (towards @ first) * first
    second /= np.linalg.norm(second)
    return np.column_stack([first, second, np.cross(first, second)])


def _least_rectangle(points: np.ndarray, direction: np.ndarray) -> np.ndarray:
    """The axes of the least box that has one along ``direction``. A side of it lies on the hull of the outline."""
    plane = _axes(direction, np.eye(3)[np.abs(direction).argmin()])[:, 1:]
    outline = np.vstack([points @ plane, 1e-5 * np.eye(2), [0, 0]])  # Qhull needs an area, even of a line
    hull = ConvexHull(outline, qhull_options="QJ")
    sides = hull.equations[:, :2]
    rim = outline[hull.vertices]
    areas = np.ptp(rim @ sides.T, axis=0) * np.ptp(rim @ (sides[:, ::-1] * [-1, 1]).T, axis=0)
    return _axes(direction, plane @ sides[areas.argmin()])
