"""The part of a solid within some planes.

Its extreme points lie on the mesh or where three planes meet. So a box that holds the clipped triangles, and each such
corner that may be inside the solid, holds all of it.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from apg_ros.perception.mesh.solid import Solid

TRACING_STEPS = 30  # enough to get out of a nook, from a fraction of a millimetre off its faces


@dataclass(frozen=True, eq=False)
class Piece:
    solid: Solid
    triangles: np.ndarray  # (n, 3 corners, 3) m
    planes: np.ndarray  # rows of a unit normal and an offset, m; the piece is where normal · x ≤ offset
    corners: np.ndarray  # (n, 3) m

    @classmethod
    def whole(cls, triangles: np.ndarray) -> "Piece":
        return cls(Solid(triangles), triangles, np.empty((0, 4)), np.empty((0, 3)))

    @cached_property
    def points(self) -> np.ndarray:
        """Those whose convex hull holds it, m."""
        return np.concatenate([self.triangles.reshape(-1, 3), self.corners])

    def cut(self, plane: np.ndarray) -> list["Piece"]:
        """What is on each side of ``plane``."""
        corners = _meeting_points(plane, self.planes)
        corners = corners[~self.solid.is_outside(corners, TRACING_STEPS)]
        pieces = []
        for side, triangles in zip((plane, -plane), _split(self.triangles, plane), strict=True):
            kept = self.corners[self.corners @ side[:3] <= side[3]]
            pieces.append(Piece(self.solid, triangles, np.vstack([self.planes, side]), np.vstack([kept, corners])))
        return [piece for piece in pieces if len(piece.points)]


def _meeting_points(plane: np.ndarray, planes: np.ndarray) -> np.ndarray:
    """Where ``plane`` meets two of ``planes``, within all the others."""
    first, second = np.triu_indices(len(planes), 1)
    triples = np.stack([planes[first], planes[second], np.tile(plane, (len(first), 1))], axis=1)
    triples = triples[np.abs(np.linalg.det(triples[..., :3])) > 1e-9]
    points = np.linalg.solve(triples[..., :3], triples[..., 3:])[..., 0]
    return points[(points @ planes[:, :3].T <= planes[:, 3] + 1e-9).all(axis=1)]


def _split(triangles: np.ndarray, plane: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Those below the plane and those above. One that crosses it gives a tip to one side, and two to the other."""
    heights = (triangles.reshape(-1, 3) @ plane[:3]).reshape(-1, 3) - plane[3]
    above = heights > 0
    count = above.sum(axis=1)
    crossing = np.flatnonzero(count % 3)
    tip_above = count[crossing] == 1
    order = ((above[crossing] == tip_above[:, None]).argmax(axis=1)[:, None] + np.arange(3)) % 3
    tip, left, right = triangles[crossing[:, None], order].transpose(1, 0, 2)
    tip_height, left_height, right_height = heights[crossing[:, None], order].T[..., None]
    on_left = tip + (left - tip) * tip_height / (tip_height - left_height)
    on_right = tip + (right - tip) * tip_height / (tip_height - right_height)
    thirds = (tip, on_left, on_right), (on_left, left, right), (on_left, right, on_right)
    made = np.concatenate([np.stack(corners, axis=1) for corners in thirds])
    made_above = np.concatenate([tip_above, ~tip_above, ~tip_above])
    return (
        np.concatenate([triangles[count == 0], made[~made_above]]),
        np.concatenate([triangles[count == 3], made[made_above]]),
    )
