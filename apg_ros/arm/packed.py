"""Many obstacles as one table. Hundreds of objects take longer to send, compare and convert than a control tick has."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, overload

import numpy as np

from apg_ros.arm.obstacle import Obstacle

ROW = np.dtype(
    [
        ("shape", "U8"),
        ("position", float, 3),
        ("size", float, 3),
        ("rotation", float, (3, 3)),
        ("velocity", float, 3),
        ("held", bool),
        ("seen", bool),
        ("padding", float),
    ],
    align=True,
)


class Packed(Sequence[Obstacle]):
    """``table`` has a row of fields for each obstacle. The objects are made only when they are asked for."""

    def __init__(self, names: list[str], table: np.ndarray) -> None:
        self.names = names
        self.table = table

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return Packed, (self.names, self.table)

    def __len__(self) -> int:
        return len(self.names)

    @overload
    def __getitem__(self, index: int) -> Obstacle: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Obstacle]: ...
    def __getitem__(self, index: int | slice) -> Obstacle | Sequence[Obstacle]:
        return self.objects[index]

    def __iter__(self) -> Iterator[Obstacle]:
        return iter(self.objects)

    @cached_property
    def objects(self) -> tuple[Obstacle, ...]:
        return tuple(Obstacle(name, *row) for name, row in zip(self.names, self.table.tolist(), strict=True))

    def where(self, chosen: np.ndarray) -> list[Obstacle]:
        """Those that ``chosen`` marks."""
        return [self[int(index)] for index in np.flatnonzero(chosen)]


def packed(obstacles: Sequence[Obstacle]) -> Packed:
    if isinstance(obstacles, Packed):
        return obstacles
    rows = [tuple(getattr(each, field) for field in ROW.names or ()) for each in obstacles]
    result = Packed([each.name for each in obstacles], np.array(rows, ROW))
    result.objects = tuple(obstacles)
    return result


def alike(first: Sequence[Obstacle], second: Sequence[Obstacle], tolerance: float) -> bool:
    """Whether two lists hold the same obstacles, with no surface moved by much more than ``tolerance`` m."""
    one, other = packed(first), packed(second)
    if one.names != other.names or any((one.table[key] != other.table[key]).any() for key in ("shape", "held")):
        return False
    shifts = [one.table[key] - other.table[key] for key in ("position", "velocity", "size")]
    # A turn moves a surface in proportion to the size.
    turns = (one.table["rotation"] - other.table["rotation"]) * one.table["size"][:, None] / 2
    return all(np.abs(each).max(initial=0) <= tolerance for each in (*shifts, turns))
