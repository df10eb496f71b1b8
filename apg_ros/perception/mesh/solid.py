"""What is inside a mesh. Outside is where one can get from afar, so it does not matter which way a face is turned."""

from functools import cached_property

import numpy as np
from scipy import ndimage

from apg_ros.perception.mesh.surface import Surface

FINEST_PITCH = 0.01  # m, of the lattice
MOST_NODES = 100_000  # roughly; a large mesh gets a wider pitch
NEIGHBOURS = np.indices((3, 3, 3)).reshape(3, -1).T - 1
ROUNDING = 1e-7  # m by which two empty balls must overlap


class Solid:
    """The outside is flooded on a lattice. It never leaks into a closed mesh, and may miss a slot of two pitches."""

    def __init__(self, triangles: np.ndarray) -> None:
        self.surface = Surface(triangles)
        vertices = triangles.reshape(-1, 3)
        low = vertices.min(axis=0)
        size = vertices.max(axis=0) - low
        self._pitch = FINEST_PITCH
        while (size / self._pitch + 4).prod() > MOST_NODES:
            self._pitch *= 1.1
        self._origin = low - self._pitch
        self._shape = np.ceil(size / self._pitch).astype(int) + 3

    def is_outside(self, points: np.ndarray, steps: int) -> np.ndarray:
        """Whether each point surely is: whether so many ``steps`` of sphere tracing take it to a flooded node."""
        outside = np.zeros(len(points), bool)
        if not len(points):
            return outside
        nearest = np.rint((points - self._origin) / self._pitch).astype(int)
        nodes = (nearest[:, None] + NEIGHBOURS).clip(0, self._shape - 1)
        rooms = self._rooms[nodes[..., 0], nodes[..., 1], nodes[..., 2]]
        outside |= ((nearest < 0) | (nearest >= self._shape)).any(axis=1)
        owners, _ = pairs = np.nonzero(rooms)
        targets = self._origin + self._pitch * nodes[pairs]
        rooms = rooms[pairs]
        places = points[owners]
        strides = self.surface.distances(points, 2 * self._pitch)[owners]
        for step in range(1, steps + 1):
            ways = targets - places
            lengths = np.linalg.norm(ways, axis=1)
            outside[owners[lengths + ROUNDING < strides + rooms]] = True
            going = ~outside[owners] & (strides > 10 * ROUNDING)
            if step == steps or not going.any():
                break
            # Short of a whole stride, which could end on a face, and go on through it.
            places = places[going] + 0.9 * ways[going] * (strides[going] / lengths[going])[:, None]
            owners, targets, rooms = owners[going], targets[going], rooms[going]
            strides = self.surface.distances(places, 2 * self._pitch)
        return outside

    @cached_property
    def _rooms(self) -> np.ndarray:
        """For each flooded node the radius of an empty ball about it, m, and 0 for the others."""
        nodes = self._origin + self._pitch * np.indices(self._shape).reshape(3, -1).T
        rooms = self.surface.distances(nodes, 1.5 * self._pitch).reshape(self._shape)
        # The balls of two such neighbours overlap, so no face lies between them.
        regions, _ = ndimage.label(rooms > self._pitch / 2 + ROUNDING)
        return np.where(regions == regions[0, 0, 0], rooms, 0.0)
