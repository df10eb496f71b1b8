"""Things that the arm must not touch."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

Shape = Literal["sphere", "box", "cylinder"]
ROUND_AXES = {"box": 0, "cylinder": 2, "sphere": 3}  # how many of its first axes share one diameter
MOST_OBSTACLES = 2000
UP = np.array([0.0, 0.0, 1.0])


@dataclass(frozen=True, eq=False)
class Obstacle:
    """A solid in ``base_link`` or, if the arm holds it, in ``tool_frame``. A cylinder's axis is its own z."""

    name: str
    shape: Shape
    position: np.ndarray  # (3,) m, of its centre
    size: np.ndarray  # (3,) m, its full extent along its own axes: diameters, for round things
    rotation: np.ndarray = field(default_factory=lambda: np.eye(3))
    velocity: np.ndarray = field(default_factory=lambda: np.zeros(3))  # m/s
    held: bool = False
    seen: bool = False  # whether it is known only from a camera
    padding: float = 0.0  # m all round that ``size`` includes for that camera's error

    def extent(self, direction: np.ndarray) -> float:
        """How far it reaches from its centre along a unit vector, m."""
        along = np.abs(direction @ self.rotation) * self.size / 2
        round_axes = ROUND_AXES[self.shape]
        return float(np.linalg.norm(along[:round_axes]) + along[round_axes:].sum())

    def carried(self, position: np.ndarray, rotation: np.ndarray) -> "Obstacle":
        """This, held by a tool that has that position, m, and rotation in ``base_link``."""
        offset = (self.position - position) @ rotation
        return replace(self, position=offset, rotation=rotation.T @ self.rotation, velocity=np.zeros(3), held=True)

    def released(self, position: np.ndarray, rotation: np.ndarray) -> "Obstacle":
        """The reverse: where this held object is, with the tool there."""
        return replace(
            self, position=position + rotation @ self.position, rotation=rotation @ self.rotation, held=False
        )


def alike(first: Sequence[Obstacle], second: Sequence[Obstacle], tolerance: float) -> bool:
    """Whether two lists hold the same obstacles, with no surface moved by much more than ``tolerance`` m."""
    kinds, other_kinds = ([(each.name, each.shape, each.held) for each in obstacles] for obstacles in (first, second))
    if kinds != other_kinds:
        return False
    one, other = (
        np.array([(each.position, each.velocity, each.size, *each.rotation) for each in obstacles]).reshape(-1, 6, 3)
        for obstacles in (first, second)
    )
    difference = np.abs(one - other)
    difference[:, 3:] *= one[:, 2:3] / 2  # a turn moves a surface in proportion to the size
    return bool(difference.max(initial=0) <= tolerance)
