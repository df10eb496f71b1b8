"""The simulators, by name."""

from collections.abc import Sequence

from apg_ros.arm.obstacle import Obstacle
from apg_ros.backends.interface import SimulatedArm
from apg_ros.settings import SimSettings


def open_simulator(name: str, obstacles: Sequence[Obstacle], settings: SimSettings) -> SimulatedArm:
    """Start a simulator. Each is imported only here, since it is slow to load and may not be installed."""
    from apg_ros.backends.mujoco_arm import MujocoArm

    return MujocoArm(obstacles, settings)
