"""What the view needs of a running system, be it the embedded simulation or the nodes behind ROS topics."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np

from apg_ros.arm.obstacle import Obstacle
from apg_ros.arm.robot import Robot
from apg_ros.files.scene import Scene
from apg_ros.tasks.task import Task

NO_POINTS = np.empty((0, 3))
SILENT = "silent"  # in place of a status, while there is no word of one


class Goal(NamedTuple):
    position: np.ndarray  # (3,) m in base_link
    orientation: np.ndarray | None = None  # w, x, y, z, if one is asked for

    @classmethod
    def of(cls, task: Task) -> "Goal":
        return cls(task.position, getattr(task, "orientation", None))


@dataclass(frozen=True, eq=False)
class Snapshot:
    """The system at one moment. What has not changed since the last is the same object. Points are m in base_link."""

    status: str = SILENT
    reason: str = ""
    enabled: bool = True
    pose: np.ndarray | None = None  # rad
    closure: float = 0.0  # of the gripper, from 0, open, to 1, closed
    goal: Goal | None = None
    obstacles: tuple[Obstacle, ...] = ()
    editable: tuple[str, ...] = ()  # the names of those that the view may move and delete
    policy_path: np.ndarray = field(default_factory=lambda: NO_POINTS)  # of the tool, as predicted
    adapted_path: np.ndarray = field(default_factory=lambda: NO_POINTS)
    cloud: np.ndarray = field(default_factory=lambda: NO_POINTS)
    model_error: float = 0.0  # rad, half a second ahead
    costs: Sequence[float] = ()  # of each update in the latest learning
    parameters: Mapping[str, Any] = field(default_factory=dict)  # those that this system has, by name


class System(Protocol):
    """Commands may come from any thread. One that is refused, or not confirmed, raises ``ApgError``."""

    robot: Robot
    controlled: bool  # if not, it refuses every command but ``stop`` and ``cancel``

    def snapshot(self) -> Snapshot: ...

    def scene(self) -> Scene:
        """The cell as it is now, for a scene file."""

    def stop(self) -> None:
        """Stop the arm, and take no goal until ``enable``."""

    def cancel(self) -> None: ...

    def enable(self) -> None: ...

    def clear_fault(self) -> None: ...

    def move_goal(self, position: np.ndarray) -> None:
        """To ``position``, m in ``base_link``. It keeps its orientation."""

    def set_obstacle(self, name: str, solids: Sequence[Obstacle]) -> None:
        """Put ``solids`` in place of all that has this name. With none, it is deleted."""

    def set_parameters(self, changes: Mapping[str, Any]) -> None: ...
