"""What a method of learning is given, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from apg_ros.backends.interface import SimulatedArm
from apg_ros.files.motion import Motion
from apg_ros.reach.situation import Situation

Driver = Callable[[SimulatedArm, Situation, np.ndarray], Motion]  # one motion from a start, with no learning


class Computing(NamedTuple):
    """What one motion cost a method that meets its goal unprepared, s."""

    until_moving: float
    in_all: float  # with what it worked out on the way


@dataclass(frozen=True, eq=False)
class Assignment:
    """A scene to learn. It holds neither the trials nor the simulator's settings."""

    arm: SimulatedArm
    situation: Situation
    start: np.ndarray  # (joints,) rad
    spread: float  # rad
    seed: int
    budget: int  # episodes, for the methods that learn on the arm
    episodes: list[Motion] = field(default_factory=list)  # the method adds every motion that it makes to learn
    ticks: list[float] = field(default_factory=list)  # and its driver adds the time of each control tick, s
    computing: list[Computing] = field(
        default_factory=list
    )  # and, if it learns nothing beforehand, this for each motion
