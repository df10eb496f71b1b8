"""The nearest point of a mesh, by a bounding volume hierarchy."""

import numpy as np

from apg_ros.jit import inner_kernel, kernel

LEAF = 4  # triangles

Vector = tuple[float, float, float]


class Surface:
    """``triangles`` is (n, 3 corners, 3), m. The tree is complete: node 1 is its root, and 2i and 2i + 1 are i's."""

    def __init__(self, triangles: np.ndarray) -> None:
        levels = ((len(triangles) - 1) // LEAF).bit_length()
        order = np.arange(LEAF << levels) % len(triangles)
        centres = triangles.mean(axis=1).T
        for level in range(levels):
            groups = order.reshape(1 << level, -1)
            widest = np.ptp(centres[:, groups[:, :: groups.shape[1] // 16 + 1]], axis=2).argmax(axis=0)
            halves = centres[widest[:, None], groups].argpartition(groups.shape[1] // 2)
            order = np.take_along_axis(groups, halves, axis=1).ravel()
        self._triangles = triangles[order]
        self._low = np.zeros((2 << levels, 3))
        self._high = np.zeros((2 << levels, 3))
        for bounds, extreme in (self._low, np.minimum), (self._high, np.maximum):
            bounds[1 << levels :] = extreme.reduce(self._triangles.reshape(1 << levels, -1, 3), axis=1)
            for first in 1 << np.arange(levels)[::-1]:
                children = bounds[2 * first : 4 * first]
                bounds[first : 2 * first] = extreme(children[::2], children[1::2])

    def offsets(self, points: np.ndarray, within: float = 100.0) -> np.ndarray:
        """From each point to the nearest of the mesh, m. If that is not ``within`` so many m, any of that length."""
        return _offsets(self._triangles, self._low, self._high, np.ascontiguousarray(points), within)

    def distances(self, points: np.ndarray, within: float = 100.0) -> np.ndarray:
        return np.linalg.norm(self.offsets(points, within), axis=1)


@kernel
def offsets_to_each(triangles: np.ndarray, point: np.ndarray) -> np.ndarray:
    """From one point to the nearest of each triangle, m."""
    offsets = np.empty((len(triangles), 3))
    for row in range(len(triangles)):
        offsets[row, 0], offsets[row, 1], offsets[row, 2] = _to_triangle(triangles, row, (point[0], point[1], point[2]))
    return offsets


@kernel
def _offsets(triangles: np.ndarray, low: np.ndarray, high: np.ndarray, points: np.ndarray, within: float) -> np.ndarray:
    offsets = np.empty_like(points)
    first_leaf = len(low) // 2
    stack = np.empty(64, np.int64)
    for index in range(len(points)):
        point = points[index, 0], points[index, 1], points[index, 2]
        best = within, 0.0, 0.0
        stack[0] = 1
        waiting = 1
        while waiting:
            waiting -= 1
            node = stack[waiting]
            if _squared_gap(low, high, node, point) >= _dot(best, best):
                continue
            if node >= first_leaf:
                for row in range((node - first_leaf) * LEAF, (node - first_leaf + 1) * LEAF):
                    best = _shorter(best, _to_triangle(triangles, row, point))
            else:
                nearer = int(_squared_gap(low, high, 2 * node + 1, point) < _squared_gap(low, high, 2 * node, point))
                stack[waiting] = 2 * node + 1 - nearer
                stack[waiting + 1] = 2 * node + nearer
                waiting += 2
        offsets[index, 0], offsets[index, 1], offsets[index, 2] = best
    return offsets


@inner_kernel
def _squared_gap(low: np.ndarray, high: np.ndarray, node: int, point: Vector) -> float:
    total = 0.0
    for axis in range(3):
        total += max(low[node, axis] - point[axis], point[axis] - high[node, axis], 0.0) ** 2
    return total


@inner_kernel
def _to_triangle(triangles: np.ndarray, row: int, point: Vector) -> Vector:
    a = _minus((triangles[row, 0, 0], triangles[row, 0, 1], triangles[row, 0, 2]), point)
    b = _minus((triangles[row, 1, 0], triangles[row, 1, 1], triangles[row, 1, 2]), point)
    c = _minus((triangles[row, 2, 0], triangles[row, 2, 1], triangles[row, 2, 2]), point)
    normal = _cross(_minus(b, a), _minus(c, a))
    over_it = min(_dot(_cross(a, b), normal), _dot(_cross(b, c), normal), _dot(_cross(c, a), normal)) >= 0
    if over_it and _dot(normal, normal) > 1e-24:
        return _times(normal, _dot(a, normal) / _dot(normal, normal))
    return _shorter(_to_edge(a, b), _shorter(_to_edge(b, c), _to_edge(c, a)))


@inner_kernel
def _to_edge(start: Vector, end: Vector) -> Vector:
    """From the origin."""
    back = _minus(start, end)
    share = _dot(start, back) / max(_dot(back, back), 1e-30)
    return _minus(start, _times(back, min(max(share, 0.0), 1.0)))


@inner_kernel
def _shorter(a: Vector, b: Vector) -> Vector:
    return b if _dot(b, b) < _dot(a, a) else a


@inner_kernel
def _minus(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@inner_kernel
def _times(a: Vector, factor: float) -> Vector:
    return a[0] * factor, a[1] * factor, a[2] * factor


@inner_kernel
def _dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inner_kernel
def _cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]
