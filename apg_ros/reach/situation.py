"""All that is known about one reach, apart from where the arm starts."""

from dataclasses import dataclass, fields
from functools import cached_property, lru_cache

import numpy as np

from apg_ros.arm.kinematics import ACCELERATION, SPEED, World, link_frames, tool_position
from apg_ros.arm.obstacle import Obstacle
from apg_ros.arm.robot import gen3_lite
from apg_ros.arm.rotations import rotation_from_quaternion
from apg_ros.arm.world import ArmLimits, build_world, world_after
from apg_ros.policy.policy import Goal, Policy
from apg_ros.safety.envelope import WEAKEST_BRAKING, Bounds, stops_for
from apg_ros.safety.guard import guard
from apg_ros.settings import Settings

POSE_TOLERANCE, TURN_TOLERANCE = 0.01, 0.05  # m and rad, for a goal whose orientation binds
BRISK_TOOL = 0.5  # m/s: what the tool reaches when nothing holds it back
WAITING, SLIGHT = 0.4, 0.02  # about what it costs not to have arrived yet; s of burden that count as none
HEADROOM, LEAST_TOP_SPEED = 1.25, 0.3  # times the policy's top joint speed that a detour may use, and rad/s at least
_build_world = lru_cache(maxsize=4)(build_world)


@lru_cache(maxsize=4)
def top_speed(policy: Policy) -> float:
    """What the policy asks of its fastest joint far from a goal, once it has got up to speed, rad/s."""
    poses = np.random.default_rng(0).uniform([-1.5, -1, 0.5, -2, -1.5, -2], [1.5, 0.5, 2.2, 2, 1.5, 2], (8, 6))
    goal, commands = Goal(np.array([0.4, 0.0, 0.3]), np.array([0.0, 1.0, 0.0, 0.0])), np.zeros_like(poses)
    for _ in range(20):
        action = policy.act(poses, commands, goal, policy.action_for(commands, poses))
        commands = policy.command(action, poses).clip(-gen3_lite().speed_limit, gen3_lite().speed_limit)
    return float(np.abs(commands).max())


@dataclass(frozen=True, eq=False)
class Situation:
    policy: Policy
    goal: Goal
    obstacles: tuple[Obstacle, ...]
    settings: Settings
    reported_limits: ArmLimits | None = None  # by the arm itself
    elapsed: float = 0.0  # s since the obstacles were where they say

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        # Only the fields: another thread pickles a situation while the control tick fills in its cached properties.
        return Situation, tuple(getattr(self, entry.name) for entry in fields(self))

    @cached_property
    def world(self) -> World:
        world = _build_world(self.obstacles, self.settings, self.reported_limits)
        return world_after(world, self.elapsed) if self.elapsed else world

    @cached_property
    def detour_limits(self) -> np.ndarray:
        """The world's limits, at little more than the policy's own speed: it may have been made slow on purpose."""
        limits = self.world.limits.copy()
        limits[SPEED] = np.minimum(limits[SPEED], max(HEADROOM * top_speed(self.policy), LEAST_TOP_SPEED))
        return limits

    @cached_property
    def pace(self) -> float:
        """Roughly, the share of its full speed at which the arm is allowed to move."""
        joint_share = self.detour_limits[SPEED].min() / gen3_lite().speed_limit.min()
        return float(min(joint_share, self.world.tool_speed / BRISK_TOOL))

    @property
    def minds_orientation(self) -> bool:
        """Whether the policy is told an orientation, and so may go on turning the tool once that is at the goal."""
        return any(name.startswith("goal_orientation") for name in self.policy.observation)

    def guard(
        self,
        response: np.ndarray,
        bounds: Bounds,
        states: np.ndarray,
        desired: np.ndarray,
        time: float = 0.0,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Commands that are safe on arms within ``bounds``, and the guard's verdicts, ``time`` s from now."""
        settings = self.settings.guard
        stops = stops_for(bounds, settings.reaction)
        return guard(self.world, response, stops, bounds.top_gain, settings.margin, time, states, desired)

    def distance(self, poses: np.ndarray) -> np.ndarray:
        """From the tool to the goal at each pose, m."""
        error = tool_position(self.world, np.ascontiguousarray(poses))[0] - self.goal.position
        return np.sqrt((error * error).sum(axis=1))

    def turn(self, poses: np.ndarray) -> np.ndarray:
        """The angle from the tool's orientation to the goal's at each pose, rad."""
        rotations = link_frames(self.world, np.ascontiguousarray(poses))[:, -1, :, :3] @ gen3_lite().tool[:, :3]
        traces = (rotations * rotation_from_quaternion(self.goal.orientation)).sum(axis=(1, 2))
        return np.arccos(((traces - 1) / 2).clip(-1, 1))

    @property
    def tolerance(self) -> float:
        """How near the goal the tool must end, m."""
        usual = self.settings.reach.tolerance
        return min(usual, POSE_TOLERANCE) if self.goal.orientation_binds else usual

    def at_goal(self, poses: np.ndarray) -> np.ndarray:
        """Which poses have the tool at the goal, and in its orientation if that binds."""
        near = self.distance(poses) < self.tolerance
        return near & (self.turn(poses) < TURN_TOLERANCE) if self.goal.orientation_binds else near

    def added_cost(self, joints: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The added tasks' cost and its slopes, for positions, velocities, accelerations and commands (4, ..., 6)."""
        from apg_ros.tasks.added import added_cost  # torch takes a second to load, and obstacles need none

        cost, slopes = added_cost(self.world, self.goal.position, self.settings.task, joints.reshape(4, -1, 6))
        return cost.reshape(joints.shape[1:-1]), slopes.reshape(joints.shape)

    def penalties(self, paths: np.ndarray, interval: float | np.ndarray, ends: np.ndarray) -> np.ndarray:
        """What the added tasks cost along each path, as the delay that would cost as much, s.

        ``paths`` is (samples, arms, 6), ``interval`` s apart, and each counts until its time in ``ends``.
        """
        if not self.settings.task.active:
            return np.zeros(len(ends))
        steps = np.broadcast_to(interval, ends.shape)
        velocities = np.diff(paths, axis=0, prepend=paths[:1]) / steps[:, None]
        accelerations = np.diff(velocities, axis=0, prepend=velocities[:1]) / steps[:, None]
        costs = self.added_cost(np.array([paths, velocities, accelerations, velocities]))[0]
        penalties = (costs * (np.arange(len(paths))[:, None] * steps <= ends)).sum(axis=0) * steps / WAITING
        return np.where(np.abs(penalties) < SLIGHT, 0.0, penalties)

    def braking_time(self, velocities: np.ndarray) -> np.ndarray:
        """How long each joint may take to stop, s."""
        return np.abs(velocities) / (WEAKEST_BRAKING * self.world.limits[ACCELERATION])

    def settled(self, ahead: np.ndarray) -> np.ndarray:
        """Which arms, given as ``anticipate`` does, are at the goal and would stay there if they braked."""
        poses, velocities = ahead[:, :6], ahead[:, 6:12]
        stops = poses + velocities * (self.settings.guard.reaction + self.braking_time(velocities) / 2)
        near = self.at_goal(np.concatenate([poses, stops]))
        return near[: len(poses)] & near[len(poses) :]
