"""MoveIt's ``.scene`` files, as its RViz panel exports them. Older ones have no object poses and no subframes."""

from collections.abc import Iterator
from pathlib import Path
from typing import NoReturn

import numpy as np

from apg_ros.arm.obstacle import Obstacle, as_parts
from apg_ros.errors import InputError
from apg_ros.files.cell.mesh import triangle_boxes
from apg_ros.files.cell.mesh_formats import check_count, corners
from apg_ros.files.cell.solids import KINDS, half_space, moveit_pose, primitive
from apg_ros.files.cell.source import about, as_text, read_bytes

DIMENSIONS = {"box": 3, "sphere": 1, "cylinder": 2, "cone": 2}


class _Lines:
    """Those that are not blank, one after another."""

    def __init__(self, text: str) -> None:
        numbered = enumerate(text.splitlines(), 1)
        self._waiting = [(number, line.strip()) for number, line in numbered if line.strip()][::-1]
        self._number = 0
        self._line = ""

    def peek(self) -> str:
        return self._waiting[-1][1] if self._waiting else ""

    def take(self) -> str:
        if not self._waiting:
            raise InputError("it ends before the closing '.'; is it whole?")
        self._number, self._line = self._waiting.pop()
        return self._line

    def numbers(self, count: int, what: str) -> list[float]:
        try:
            numbers = [float(word) for word in self.take().split()]
        except ValueError:
            numbers = []
        if len(numbers) != count:
            self.expected(f"{what}: {count} number{'s' * (count > 1)}, with any decimals after a point")
        return numbers

    def counts(self, count: int, what: str) -> list[int]:
        numbers = self.numbers(count, what)
        if not all(number.is_integer() and 0 <= number < 2**32 for number in numbers):
            self.expected(f"{what}, in whole numbers")
        return list(map(int, numbers))

    def pose(self) -> np.ndarray:
        return moveit_pose(np.array(self.numbers(3, "a position")), np.array(self.numbers(4, "a quaternion")))

    def expected(self, what: str) -> NoReturn:
        raise InputError(f"line {self._number}: must be {what}, not {self._line[:80]!r}")


def read_scene_text(file: Path, pose: np.ndarray) -> list[Obstacle]:
    """Its obstacles, with its frame at the 4 x 4 ``pose`` in ``base_link``."""
    obstacles = []
    with about(file):
        lines = _Lines(as_text(read_bytes(file)))
        if not lines.peek().startswith("*"):
            lines.take()  # the scene's name, which may be empty
        while (line := lines.take()) != ".":
            if not line.startswith("*"):
                lines.expected("'*' and an object's name, or the closing '.'")
            name = line[1:].strip()
            with about(name):
                obstacles += as_parts(name, list(_object(lines, pose)))
        if lines.peek():
            lines.take()
            lines.expected("the end of the file, after the closing '.'")
    return obstacles


def _object(lines: _Lines, origin: np.ndarray) -> Iterator[Obstacle]:
    has_pose = len(lines.peek().split()) > 1
    if has_pose:
        origin = origin @ lines.pose()
    for _ in range(*lines.counts(1, "the count of shapes")):
        yield from _shape(lines, origin)
        lines.numbers(4, "a colour")
    if has_pose and not lines.peek().startswith(("*", ".")):
        for _ in range(*lines.counts(1, "the count of subframes")):
            lines.take()
            lines.pose()


def _shape(lines: _Lines, origin: np.ndarray) -> list[Obstacle]:
    kind = lines.take()
    if kind == "plane":
        coefficients = lines.numbers(4, "a plane's coefficients")
        return [half_space(coefficients, origin @ lines.pose())]
    if kind == "mesh":
        vertex_count, triangle_count = lines.counts(2, "the counts of vertices and triangles")
        check_count(triangle_count)
        vertices = np.array([lines.numbers(3, "a vertex") for _ in range(vertex_count)])
        faces = np.array([lines.counts(3, "a triangle") for _ in range(triangle_count)])
        solids = triangle_boxes(corners(vertices, faces))
    elif kind in DIMENSIONS:
        dimensions = lines.numbers(DIMENSIONS[kind], f"the size of a {kind}")
        solids = (primitive(KINDS[kind], dimensions if kind == "box" else dimensions[::-1]),)  # the radius is first
    else:
        lines.expected(f"one of {', '.join(DIMENSIONS)}, plane and mesh")
    pose = origin @ lines.pose()
    return [solid.placed(pose) for solid in solids]
