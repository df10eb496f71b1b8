"""The five families of reach. Each lays obstacles, as a scene file lists them, along the path of a policy's tool."""

from collections.abc import Callable
from typing import Any

import numpy as np

from apg_ros.arm.rotations import rotation_from_rpy

Listed = dict[str, Any]  # one entry of a scene file's obstacles
BOARD = 0.02  # m thick
SHELF_DEPTH = 0.24  # m
CLUTTER = 8  # obstacles


def ball(path: np.ndarray, goal: np.ndarray, random: np.random.Generator) -> list[Listed]:
    """One sphere on the path."""
    centre = _on(path, random) + random.normal(0, 0.01, 3)
    return [listed("ball", "sphere", position=centre, radius=random.uniform(0.05, 0.1))]


def clutter(path: np.ndarray, goal: np.ndarray, random: np.random.Generator) -> list[Listed]:
    """One sphere on the path, and small things of every shape around it."""
    things = [listed("thing_1", "sphere", position=_on(path, random), radius=random.uniform(0.04, 0.07))]
    for number in range(2, CLUTTER + 1):
        centre = _on(path, random) + random.normal(0, 0.14, 3)
        centre[2] = abs(centre[2])
        sizes: dict[str, dict[str, Any]] = {
            "sphere": {"radius": random.uniform(0.025, 0.06)},
            "cylinder": {"radius": random.uniform(0.025, 0.06), "height": random.uniform(0.05, 0.12)},
            "box": {"size": random.uniform(0.05, 0.12, 3), "rpy": [0, 0, random.uniform(0, np.pi)]},
        }
        shape = str(random.choice(list(sizes)))
        things.append(listed(f"thing_{number}", shape, position=centre, **sizes[shape]))
    return things


def pole(path: np.ndarray, goal: np.ndarray, random: np.random.Generator) -> list[Listed]:
    """A cylinder that stands on the table and rises past the path."""
    x, y, z = _on(path, random)
    height = z + random.uniform(0.05, 0.3)
    return [listed("pole", "cylinder", position=[x, y, height / 2], radius=random.uniform(0.02, 0.05), height=height)]


def shelf(path: np.ndarray, goal: np.ndarray, random: np.random.Generator) -> list[Listed]:
    """A compartment around the goal, open only towards the base."""
    width = random.uniform(0.3, 0.4)
    height = random.uniform(0.24, 0.32)
    rpy = [0, 0, np.arctan2(goal[1], goal[0])]
    boards = {
        "top": ([0.03, 0, height / 2], [SHELF_DEPTH, width, BOARD]),
        "bottom": ([0.03, 0, -height / 2], [SHELF_DEPTH, width, BOARD]),
        "left": ([0.03, width / 2, 0], [SHELF_DEPTH, BOARD, height]),
        "right": ([0.03, -width / 2, 0], [SHELF_DEPTH, BOARD, height]),
        "back": ([0.03 + SHELF_DEPTH / 2, 0, 0], [BOARD, width, height]),
    }
    return [
        listed(name, "box", position=goal + rotation_from_rpy(rpy) @ offset, size=size, rpy=rpy)
        for name, (offset, size) in boards.items()
    ]


def wall(path: np.ndarray, goal: np.ndarray, random: np.random.Generator) -> list[Listed]:
    """A thin board that stands on the table, square to the line from start to goal."""
    x, y, z = _on(path, random)
    size = [random.uniform(0.01, 0.04), random.uniform(0.24, 0.4), z + random.uniform(0, 0.15)]
    across = np.arctan2(goal[1] - path[0, 1], goal[0] - path[0, 0])
    return [listed("wall", "box", position=[x, y, size[2] / 2], size=size, rpy=[0, 0, across])]


FAMILIES: dict[str, Callable[[np.ndarray, np.ndarray, np.random.Generator], list[Listed]]] = {
    family.__name__: family for family in (ball, clutter, pole, shelf, wall)
}


def _on(path: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """A point in the middle part of the path, by length."""
    travelled = np.r_[0, np.linalg.norm(np.diff(path, axis=0), axis=1).cumsum()]
    return path[np.searchsorted(travelled, random.uniform(0.3, 0.75) * travelled[-1])]


def listed(name: str, shape: str, **numbers: Any) -> Listed:
    return {"name": name, "shape": shape} | {key: np.round(value, 3).tolist() for key, value in numbers.items()}
