"""What the arm is asked to do. A new kind of task is one more class here."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import ClassVar

import numpy as np

from apg_ros.arm.geometry import is_clear
from apg_ros.arm.inverse_kinematics import pose_error, refine, solve
from apg_ros.arm.kinematics import POSITION, World, tool_position
from apg_ros.arm.robot import Robot
from apg_ros.arm.rotations import rotation_from_quaternion
from apg_ros.arm.world import build_world
from apg_ros.settings import ReachSettings

GUESSES = 400  # for the postures that fulfil a task
POSE_GUESSES = 160  # a pose has only about ten
REACHED = 0.001  # m of residual at which a posture does
SAME_ORIENTATION = 0.9999  # the product of two quaternions that are under 0.03 rad apart
JOINT_LEVER = 0.5  # m of residual for each rad that a joint is off
PLACING_TOLERANCE = 0.002  # m


@dataclass(frozen=True, eq=False)
class Task(ABC):
    """Each method takes joint positions, rad, with a row for each arm, unless it says otherwise."""

    position: np.ndarray  # (3,) m in base_link: where the policy is told to go, and what detours are filed under
    # Set if it settles the arm's whole posture. A detour is then a path to one of its ``end_poses``, not a network.
    exact: ClassVar[bool] = False
    straight: ClassVar[bool] = False  # set if the tool must go there slowly and in a line, which no policy is asked to
    endless: ClassVar[bool] = False  # set if there is no arriving: the task is to keep up the policy's motion

    @abstractmethod
    def residual(self, world: World, poses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """What the route search and the learner bring to zero, (arms, n) m, and its Jacobian, (arms, n, joints)."""

    @abstractmethod
    def explain(self, world: World, settings: ReachSettings, pose: np.ndarray) -> str:
        """What is missing at one pose, in numbers, to follow "the arm ends"."""

    def under(self, settings: ReachSettings) -> "Task":
        """The task as these settings have it, if its residual depends on them."""
        return self

    def moved(self, shift: np.ndarray) -> "Task":
        """The same, ``shift`` m further on."""
        return replace(self, position=self.position + shift)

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

    def end_poses(self, world: World, gap: float, random: np.random.Generator, share: float = 1.0) -> np.ndarray:
        """Poses of many kinds in which a route might end, each ``gap`` m clear. ``share`` scales the search."""
        poses = self._postures(world, random, share)
        return poses[(self.distance(world, poses) < REACHED) & is_clear(world, poses, gap)]

    def remark(self, world: World, pose: np.ndarray) -> str:
        """What is worth saying of one pose that fulfils the task."""
        return ""

    def policy_orientation(self, settings: ReachSettings) -> np.ndarray:
        """The quaternion w, x, y, z that a policy is told, if it takes one."""
        return np.array(settings.goal_orientation)

    def same_as(self, other: "Task", within: float) -> bool:
        """Whether ``other`` asks for the same, give or take ``within`` m."""
        return type(other) is type(self) and bool(np.linalg.norm(self.position - other.position) < within)

    def _postures(self, world: World, random: np.random.Generator, share: float) -> np.ndarray:
        limit = world.limits[POSITION]
        guesses = random.uniform(-limit, limit, (round(share * GUESSES), len(limit)))
        return solve(world, partial(self.residual, world), guesses, iterations=30, damping=0.003**0.5)


@dataclass(frozen=True, eq=False)
class PointTask(Task):
    """Bring ``tool_frame`` to ``position``."""

    def residual(self, world: World, poses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        tools, jacobians = tool_position(world, poses)
        return tools - self.position, jacobians

    def explain(self, world: World, settings: ReachSettings, pose: np.ndarray) -> str:
        return f"{100 * self.distance(world, pose[None])[0]:.1f} cm from the goal"


@dataclass(frozen=True, eq=False)
class SkillTask(PointTask):
    """Keep up whatever the policy does, for ``duration`` s. ``position`` and ``orientation`` are only its inputs."""

    duration: float = np.inf
    orientation: np.ndarray | None = None
    endless = True

    def done(self, world: World, settings: ReachSettings, poses: np.ndarray) -> np.ndarray:
        return np.zeros(len(poses), bool)

    def explain(self, world: World, settings: ReachSettings, pose: np.ndarray) -> str:
        return f"at {tool_position(world, pose[None].copy())[0][0].round(3).tolist()}"

    def policy_orientation(self, settings: ReachSettings) -> np.ndarray:
        return super().policy_orientation(settings) if self.orientation is None else self.orientation


@dataclass(frozen=True, eq=False)
class TrajectoryTask(SkillTask):
    """Follow the trajectories that the policy's node publishes, for as long as they come."""


@dataclass(frozen=True, eq=False)
class PoseTask(Task):
    """Bring ``tool_frame`` to ``position`` and ``orientation``."""

    orientation: np.ndarray  # (4,) w, x, y, z
    free_spin: bool = False
    lever: float = 0.2  # m of residual for each rad that the tool is turned
    exact = True

    @cached_property
    def rotation(self) -> np.ndarray:
        return rotation_from_quaternion(self.orientation)

    def residual(self, world: World, poses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        positions = self.position[None].repeat(len(poses), axis=0)
        rotations = self.rotation[None].repeat(len(poses), axis=0)
        return pose_error(world, poses, positions, rotations, self.lever, self.free_spin)

    def misses(self, world: World, poses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How far the tool is from the position, m, and from the orientation, rad."""
        squares = np.square(self.residual(world, np.ascontiguousarray(poses))[0])
        return np.sqrt(squares[:, :3].sum(axis=1)), np.sqrt(squares[:, 3:].sum(axis=1)) / self.lever

    def explain(self, world: World, settings: ReachSettings, pose: np.ndarray) -> str:
        (offset,), (turn,) = self.misses(world, pose[None])
        return (
            f"{100 * offset:.1f} cm from the goal and {turn:.3f} rad ({np.degrees(turn):.0f}°) from its "
            f"orientation, where {100 * self.tolerance(settings):g} cm and {settings.turn_tolerance:g} rad are allowed"
        )

    def under(self, settings: ReachSettings) -> Task:
        # With this lever, a residual that is within the tolerance is within both.
        return replace(self, free_spin=settings.free_spin, lever=settings.pose_tolerance / settings.turn_tolerance)

    def tolerance(self, settings: ReachSettings) -> float:
        return settings.pose_tolerance

    def done(self, world: World, settings: ReachSettings, poses: np.ndarray) -> np.ndarray:
        offsets, turns = self.misses(world, poses)
        return (offsets < self.tolerance(settings)) & (turns < settings.turn_tolerance)

    def remark(self, world: World, pose: np.ndarray) -> str:
        return f"{self.misses(world, pose[None])[1][0]:.3f} rad from the goal's orientation"

    def policy_orientation(self, settings: ReachSettings) -> np.ndarray:
        return self.orientation

    def same_as(self, other: Task, within: float) -> bool:
        if not isinstance(other, PoseTask) or not super().same_as(other, within):
            return False
        return bool(abs(self.orientation @ other.orientation) > SAME_ORIENTATION)

    def _postures(self, world: World, random: np.random.Generator, share: float) -> np.ndarray:
        limit = world.limits[POSITION]
        residual = partial(replace(self, lever=PoseTask.lever).residual, world)
        guesses = random.uniform(-limit, limit, (round(share * POSE_GUESSES), len(limit)))
        return refine(world, residual, solve(world, residual, guesses, iterations=16, damping=0.025))


@dataclass(frozen=True, eq=False)
class FixedPoseTask(PoseTask):
    """A pose that a job has worked out for the held object, which ``reach.free_spin`` must not turn."""

    def under(self, settings: ReachSettings) -> Task:
        return super().under(replace(settings, free_spin=False))


@dataclass(frozen=True, eq=False)
class StraightTask(FixedPoseTask):
    """One that is a few centimetres away, as in lifting an object or setting it down."""

    straight = True

    def tolerance(self, settings: ReachSettings) -> float:
        return PLACING_TOLERANCE


@dataclass(frozen=True, eq=False)
class JointTask(Task):
    """Bring each joint to its angle. ``position`` is where the tool is then; see ``joint_task``."""

    angles: np.ndarray  # (joints,) rad
    exact = True

    def residual(self, world: World, poses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return JOINT_LEVER * (poses - self.angles), np.tile(JOINT_LEVER * np.eye(len(self.angles)), (len(poses), 1, 1))

    def explain(self, world: World, settings: ReachSettings, pose: np.ndarray) -> str:
        errors = np.abs(pose - self.angles)
        return (
            f"with joint {errors.argmax() + 1} {errors.max():.3f} rad from its goal, "
            f"where {settings.joint_tolerance:g} rad is allowed"
        )

    def tolerance(self, settings: ReachSettings) -> float:
        return JOINT_LEVER * settings.joint_tolerance

    def done(self, world: World, settings: ReachSettings, poses: np.ndarray) -> np.ndarray:
        return np.abs(poses - self.angles).max(axis=1) < settings.joint_tolerance

    def same_as(self, other: Task, within: float) -> bool:
        return isinstance(other, JointTask) and bool(JOINT_LEVER * np.abs(self.angles - other.angles).max() < within)

    def _postures(self, world: World, random: np.random.Generator, share: float) -> np.ndarray:
        return self.angles[None].copy()


def goal_task(position: np.ndarray, orientation: np.ndarray | None = None) -> Task:
    """The task for a goal as users give it, in a scene, in a message or to ``Adapter.set_goal``."""
    return PointTask(position) if orientation is None else PoseTask(position, orientation)


def as_skill(task: Task, duration: float = np.inf) -> SkillTask:
    return SkillTask(task.position, duration, task.orientation if isinstance(task, PoseTask) else None)


def joint_task(robot: Robot, angles: np.ndarray) -> Task:
    return JointTask(tool_position(build_world(robot), angles[None].copy())[0][0], angles)
