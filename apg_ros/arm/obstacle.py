"""Things that the arm must not touch."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

Shape = Literal["sphere", "box", "cylinder"]
ROUND_AXES = {"box": 0, "cylinder": 2, "sphere": 3}  # how many of its first axes share one diameter
MOST_OBSTACLES = 2000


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
