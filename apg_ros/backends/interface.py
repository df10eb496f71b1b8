"""What the rest of the package needs of an arm."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from apg_ros.settings import SimSettings


@dataclass(frozen=True, eq=False)
class Reading:
    time: float  # s on the arm's own clock
    position: np.ndarray  # (joints,) rad
    velocity: np.ndarray  # (joints,) rad/s
    contacts: tuple[str, ...] = ()  # what has touched what since the last reading, if the arm can tell
    closure: float | None = None  # of the gripper, from 0, open, to 1, closed; None if there is none


class Arm(Protocol):
    """An arm that takes joint velocities. Every method may raise ``ArmError``."""

    def command(self, velocities: np.ndarray) -> None:
        """Ask for a velocity for each joint, rad/s. They hold until the next command."""

    def grip(self, closure: float) -> None:
        """Set the gripper moving to ``closure``, from 0, open, to 1, closed."""

    def advance(self, duration: float) -> None:
        """Let ``duration`` s pass for the arm."""

    def read(self) -> Reading: ...

    def close(self) -> None: ...


class SimulatedArm(Arm, Protocol):
    def reset(self, pose: np.ndarray) -> None:
        """Put the arm at rest at ``pose``, rad, with its gripper open, and every obstacle back in its place."""

    def tune(self, settings: SimSettings) -> None:
        """Take another delay, gain and lag from now on."""
