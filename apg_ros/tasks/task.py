"""What the arm is asked to do. A new kind of task is one more class here."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from apg_ros.arm.inverse_kinematics import goal_poses
from apg_ros.arm.kinematics import World, tool_position, tool_rotation
from apg_ros.arm.rotations import rotation_from_quaternion
from apg_ros.settings import ReachSettings

POSE_TOLERANCE = 0.01  # m
TURN_TOLERANCE = 0.05  # rad
SAME_ORIENTATION = 0.9999  # the product of two quaternions that are under 0.03 rad apart


@dataclass(frozen=True, eq=False)
class Task(ABC):
    """Each method takes joint positions, rad, with a row for each arm, unless it says otherwise."""

    position: np.ndarray  # (3,) m in base_link: where the policy is told to go, and what detours are filed under
    # Set if the residual leaves out a part that only the policy can do. It then takes over once the residual is small.
    policy_finishes: ClassVar[bool] = False

    @abstractmethod
    def residual(self, world: World, poses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """What the route search and the learner bring to zero, (arms, n) m, and its Jacobian, (arms, n, joints)."""

    @abstractmethod
    def explain(self, world: World, settings: ReachSettings, pose: np.ndarray) -> str:
        """What is missing at one pose, in numbers, to follow "the arm ends"."""

    def tolerance(self, settings: ReachSettings) -> float:
        """The length of residual that is near enough, m."""
        return settings.tolerance

    def distance(self, world: World, poses: np.ndarray) -> np.ndarray:
        """The residual's length, m."""
        residual = self.residual(world, np.ascontiguousarray(poses))[0]
        return np.sqrt((residual * residual).sum(axis=1))

    def done(self, world: World, settings: ReachSettings, poses: np.ndarray) -> np.ndarray:
        """Which poses fulfil the task."""
        return self.distance(world, poses) < self.tolerance(settings)

    def end_poses(self, world: World, gap: float, random: np.random.Generator) -> np.ndarray:
        """Poses of many kinds in which a route might end, each ``gap`` m clear of everything."""
        return goal_poses(world, self.position, gap, random)

    def remark(self, world: World, pose: np.ndarray) -> str:
        """What is worth saying of one pose that fulfils the task."""
        return ""

    def policy_orientation(self, settings: ReachSettings) -> np.ndarray:
        """The quaternion w, x, y, z that a policy is told, if it takes one."""
        return np.array(settings.goal_orientation)

    def same_as(self, other: "Task", within: float) -> bool:
        """Whether ``other`` asks for the same, give or take ``within`` m."""
        return type(other) is type(self) and bool(np.linalg.norm(self.position - other.position) < within)


@dataclass(frozen=True, eq=False)
class PointTask(Task):
    """Bring ``tool_frame`` to ``position``."""

    def residual(self, world: World, poses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        tools, jacobians = tool_position(world, poses)
        return tools - self.position, jacobians

    def explain(self, world: World, settings: ReachSettings, pose: np.ndarray) -> str:
        return f"{100 * self.distance(world, pose[None])[0]:.1f} cm from the goal"


@dataclass(frozen=True, eq=False)
class PoseTask(PointTask):
    """Also end in ``orientation``. A detour only brings the tool there, so it takes a policy that turns it."""

    orientation: np.ndarray  # (4,) w, x, y, z
    policy_finishes = True

    def turn(self, world: World, poses: np.ndarray) -> np.ndarray:
        """The angle from the tool's orientation to the wanted one, rad."""
        traces = (tool_rotation(world, poses) * rotation_from_quaternion(self.orientation)).sum(axis=(1, 2))
        return np.arccos(((traces - 1) / 2).clip(-1, 1))

    def explain(self, world: World, settings: ReachSettings, pose: np.ndarray) -> str:
        turn = self.turn(world, pose[None])[0]
        return (
            f"{super().explain(world, settings, pose)} and {turn:.3f} rad ({np.degrees(turn):.0f}°) from its "
            f"orientation, where {100 * self.tolerance(settings):g} cm and {TURN_TOLERANCE:g} rad are allowed"
        )

    def tolerance(self, settings: ReachSettings) -> float:
        return min(settings.tolerance, POSE_TOLERANCE)

    def done(self, world: World, settings: ReachSettings, poses: np.ndarray) -> np.ndarray:
        return super().done(world, settings, poses) & (self.turn(world, poses) < TURN_TOLERANCE)

    def remark(self, world: World, pose: np.ndarray) -> str:
        return f"{self.turn(world, pose[None])[0]:.3f} rad from the goal's orientation"

    def policy_orientation(self, settings: ReachSettings) -> np.ndarray:
        return self.orientation

    def same_as(self, other: Task, within: float) -> bool:
        if not isinstance(other, PoseTask) or not super().same_as(other, within):
            return False
        return bool(abs(self.orientation @ other.orientation) > SAME_ORIENTATION)


def goal_task(position: np.ndarray, orientation: np.ndarray | None = None) -> Task:
    """The task for a goal as users give it, in a scene, in a message or to ``Adapter.set_goal``."""
    return PointTask(position) if orientation is None else PoseTask(position, orientation)
