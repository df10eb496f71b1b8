"""The simulators, by name. Importing this is instant, so that ``--help`` and the launch files can list them."""

from __future__ import annotations

from collections.abc import Sequence
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import TYPE_CHECKING

from apg_ros.errors import ArmError, InputError, suggestion
from apg_ros.resources import ros_apt_package

if TYPE_CHECKING:
    from apg_ros.arm.obstacle import Obstacle
    from apg_ros.arm.robot import Robot
    from apg_ros.backends.interface import SimulatedArm
    from apg_ros.settings import CellSettings, SimSettings

SIMULATORS = ("gazebo", "mujoco")
# Each release of gz.sim, and its gz.math. From version 10 on, the names have no number.
GAZEBO_MODULES = {"gz.sim": "gz.math", "gz.sim9": "gz.math8", "gz.sim8": "gz.math7"}
NO_GAZEBO = (
    f"Gazebo's Python bindings are not installed. With ROS 2, install or upgrade {ros_apt_package('gz-sim-vendor')}; "
    "without ROS, run 'make setup-gazebo' and use .venv-gazebo/bin/apg"
)


def gazebo_module() -> str | None:
    """The name of Gazebo's Python bindings, if they are installed."""
    return next(filter(find_spec, GAZEBO_MODULES), None) if find_spec("gz") else None


def open_simulator(
    name: str,
    obstacles: Sequence[Obstacle],
    settings: SimSettings,
    cell: CellSettings | None = None,
    robot: Robot | None = None,
) -> SimulatedArm:
    """Simulate ``robot``, or else the Gen3 Lite. Each engine is imported only here: it is slow, or may be missing."""
    match name:
        case "mujoco":
            from apg_ros.backends.mujoco_arm import MujocoArm

            return MujocoArm(obstacles, settings, cell, robot)
        case "gazebo":
            from apg_ros.backends.gazebo_arm import GazeboArm

            return GazeboArm(*_gazebo_modules(), obstacles, settings, cell, robot)
    raise InputError(f"there is no simulator '{name}'; {suggestion(name, SIMULATORS)}")


def _gazebo_modules() -> tuple[ModuleType, ModuleType]:
    if not (module := gazebo_module()):
        raise InputError(NO_GAZEBO)
    try:
        return import_module(module), import_module(GAZEBO_MODULES[module])
    except ImportError as error:
        raise ArmError(f"Gazebo is installed, but does not load ({error}); repair it, or use mujoco") from None
