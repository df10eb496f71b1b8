"""Things that the arm must not touch."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Literal

import numpy as np

Shape = Literal["sphere", "box", "cylinder"]
ROUND_AXES = {"box": 0, "cylinder": 2, "sphere": 3}  # how many of its first axes share one diameter
MOST_OBSTACLES = 2000
FARTHEST_OBSTACLE = 10.0  # m; beyond this, a length was almost surely typed in millimetres or centimetres
THINNEST = 0.001  # m: the box around something flat
UP = np.array([0.0, 0.0, 1.0])
CORNERS = np.array(list(product([-0.5, 0.5], repeat=3)))  # of a unit cube about the origin
PART = re.compile(r" \(part \d+\)$")  # in the name, which is all that a marker passes on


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

    @property
    def whole(self) -> str:
        """The user's name for the object that this is, or is a part of."""
        return PART.sub("", self.name)

    @property
    def corners(self) -> np.ndarray:
        """(8, 3) m, of the box around it."""
        return self.position + (CORNERS * self.size) @ self.rotation.T

    def extent(self, direction: np.ndarray) -> float:
        """How far it reaches from its centre along a unit vector, m."""
        along = np.abs(direction @ self.rotation) * self.size / 2
        round_axes = ROUND_AXES[self.shape]
        return float(np.linalg.norm(along[:round_axes]) + along[round_axes:].sum())

    def placed(self, pose: np.ndarray) -> "Obstacle":
        """This, which was given in a frame that has the 4 x 4 ``pose``."""
        rotation = pose[:3, :3]
        return replace(self, position=pose[:3, 3] + rotation @ self.position, rotation=rotation @ self.rotation)

    def carried(self, position: np.ndarray, rotation: np.ndarray) -> "Obstacle":
        """This, held by a tool that has that position, m, and rotation in ``base_link``."""
        offset = (self.position - position) @ rotation
        return replace(self, position=offset, rotation=rotation.T @ self.rotation, velocity=np.zeros(3), held=True)

    def released(self, position: np.ndarray, rotation: np.ndarray) -> "Obstacle":
        """The reverse: where this held object is, with the tool there."""
        return replace(
            self, position=position + rotation @ self.position, rotation=rotation @ self.rotation, held=False
        )


def box_around(points: np.ndarray, rotation: np.ndarray, name: str = "") -> Obstacle:
    """The least box with the axes ``rotation`` that holds ``points``, m."""
    local = rotation.T @ points.T
    low = local.min(axis=1)
    high = local.max(axis=1)
    return Obstacle(name, "box", rotation @ (low + high) / 2, np.maximum(high - low, THINNEST), rotation)


def as_parts(name: str, solids: Sequence[Obstacle]) -> list[Obstacle]:
    """The solids of one object, named after it. Several are numbered: ``shelf (part 2)``."""
    if len(solids) == 1:
        return [replace(solids[0], name=name)]
    return [replace(solid, name=f"{name} (part {number})") for number, solid in enumerate(solids, 1)]


def parts_of(name: str, obstacles: Sequence[Obstacle]) -> list[Obstacle]:
    return [each for each in obstacles if each.name.startswith(name) and name in (each.name, each.whole)]


def united(parts: Sequence[Obstacle]) -> Obstacle:
    """One object as one solid, which is all that the gripper can hold: its only part, or a box around them all."""
    if len(parts) == 1:
        return parts[0]
    corners = np.concatenate([part.corners for part in parts])
    return min((box_around(corners, part.rotation, part.whole) for part in parts), key=lambda box: box.size.prod())


def objects(obstacles: Sequence[Obstacle]) -> list[Obstacle]:
    """What a step may name: each obstacle, and once more under its own name each object that has parts."""
    firsts = [each for each in obstacles if each.name.endswith(" (part 1)")]
    return [*(replace(each, name=each.whole) for each in firsts), *obstacles]
