"""All that is known about one reach, apart from where the arm starts."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property, lru_cache

import numpy as np

from apg_ros.arm.kinematics import ACCELERATION, SPEED, World, tool_position
from apg_ros.arm.obstacle import Obstacle
from apg_ros.arm.robot import ANY_CLOSURE, Robot
from apg_ros.arm.world import OPEN, ArmLimits, Grip, build_world, world_after
from apg_ros.dynamics.macro_step import state_parts
from apg_ros.dynamics.response import command_windows
from apg_ros.errors import InputError
from apg_ros.files.scene import Scene
from apg_ros.policy.policy import SAMPLE_GOAL, Goal, Policy
from apg_ros.safety.envelope import WEAKEST_BRAKING, Bounds, stops_for
from apg_ros.safety.guard import guard
from apg_ros.settings import Configuration, Settings
from apg_ros.tasks.added import added_cost
from apg_ros.tasks.bounds import broken_along, broken_bound
from apg_ros.tasks.task import Task

BRISK_TOOL = 0.5  # m/s: what the tool reaches when nothing holds it back
WAITING_COST = 0.4  # about what it costs not to have arrived yet
LEAST_PENALTY = 0.02  # s; less counts as none
HEADROOM = 1.25  # times the policy's top joint speed that a detour may use
LEAST_TOP_SPEED = 0.3  # rad/s that it may use in any case
BRISK_POLICY = 0.5  # share of the arm's speed limit above which a policy does not hold back a path to a pose
_build_world = lru_cache(maxsize=4)(build_world)


@lru_cache(maxsize=4)
def top_speed(policy: Policy) -> float:
    """What the policy asks of its fastest joint far from a goal, once it has got up to speed, rad/s."""
    robot = policy.robot
    if policy.repeats or policy.format == "trajectory":  # its pace says nothing of a reach
        return float(robot.speed_limit.min()) / 2
    arms, steps = (2, 8) if policy.slow else (8, 20)
    poses = np.random.default_rng(0).uniform(robot.usual_range[0], robot.usual_range[1], (arms, robot.joint_count))
    commands = np.zeros_like(poses)
    memory = policy.memory_after(commands, poses)
    for _ in range(steps):
        action, remembered = policy.step(poses, commands, SAMPLE_GOAL, memory)
        commands = policy.command(action, poses).clip(-robot.speed_limit, robot.speed_limit)
        memory = remembered if policy.sequential else policy.memory_after(commands, poses)
    return float(np.abs(commands).max())


@dataclass(frozen=True, eq=False)
class Situation:
    policy: Policy
    task: Task
    obstacles: Sequence[Obstacle]
    settings: Settings
    reported_limits: ArmLimits | None = None  # by the arm itself
    elapsed: float = 0.0  # s since the obstacles were where they say
    grip: Grip = OPEN

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        # Only the fields: another thread pickles a situation while the control tick fills in its cached properties.
        return Situation, tuple(getattr(self, entry.name) for entry in fields(self))

    @property
    def robot(self) -> Robot:
        return self.policy.robot

    @cached_property
    def goal(self) -> Goal:
        """What the policy is told of the task."""
        return Goal(self.task.position, self.task.policy_orientation(self.settings.reach))

    @cached_property
    def world(self) -> World:
        grip = replace(self.grip, closure=ANY_CLOSURE) if self.policy.gripper_output else self.grip
        world = _build_world(self.robot, self.obstacles, self.settings, self.reported_limits, 1, grip)
        if self.task.straight:
            world = world._replace(tool_speed=min(world.tool_speed, self.settings.reach.approach_speed))
        return world_after(world, self.elapsed) if self.elapsed else world

    def without_movers(self) -> "Situation":
        """With only the obstacles that stand still."""
        if not self.world.obstacle_speed:
            return self
        return replace(self, obstacles=tuple(each for each in self.obstacles if not each.velocity.any()), elapsed=0.0)

    @cached_property
    def detour_limits(self) -> np.ndarray:
        """The world's limits, at little more than the policy's own speed: it may have been made slow on purpose."""
        limits = self.world.limits.copy()
        own = top_speed(self.policy)
        if not (self.task.exact and own > BRISK_POLICY * self.robot.speed_limit.min()):
            limits[SPEED] = np.minimum(limits[SPEED], max(HEADROOM * own, LEAST_TOP_SPEED))
        return limits

    @cached_property
    def usual_pace(self) -> float:
        """Roughly, the share of its full speed at which the arm is allowed to move."""
        joint_share = self.detour_limits[SPEED].min() / self.robot.speed_limit.min()
        return float(min(joint_share, self.world.tool_speed / BRISK_TOOL))

    @property
    def pace(self) -> float:
        """The same in a slow zone, if there is one. The time that a reach is given follows this."""
        task = self.settings.task
        return min(self.usual_pace, task.zone_speed / BRISK_TOOL) if task.slow_zone else self.usual_pace

    @property
    def policy_clearance(self) -> float:
        """The gap that the policy's own path must keep for it to be left alone, m."""
        return self.settings.reach.policy_clearance + self.settings.guard.margin / 2

    @property
    def by_path(self) -> bool:
        """Whether a detour is a path, and not a network around the policy."""
        return self.task.exact or not self.policy.rehearsable

    @property
    def without_policy(self) -> bool:
        """Whether the policy is not even tried on this reach, since it is not one that the policy makes."""
        return self.task.straight or self.policy.repeats or self.policy.format == "trajectory"

    @property
    def minds_orientation(self) -> bool:
        """Whether the policy is told an orientation, and so may go on turning the tool once that is at the goal."""
        return self.policy.sees_orientation

    def guard(
        self,
        response: np.ndarray,
        bounds: Bounds,
        states: np.ndarray,
        desired: np.ndarray,
        time: float = 0.0,
        windows: np.ndarray | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Commands that are safe on arms within ``bounds``, and the guard's verdicts, ``time`` s from now."""
        settings = self.settings.guard
        stops = stops_for(bounds, settings.reaction)
        windows = command_windows(response, self.world.limits, states) if windows is None else windows
        return guard(self.world, windows, stops, bounds.top_gain, settings.margin, time, states, desired)

    def distance(self, poses: np.ndarray) -> np.ndarray:
        """The length of the task's residual at each pose, m."""
        return self.task.distance(self.world, poses)

    @property
    def tolerance(self) -> float:
        """How near the goal the tool must end, m."""
        return self.task.tolerance(self.settings.reach)

    def at_goal(self, poses: np.ndarray) -> np.ndarray:
        """Which poses fulfil the task."""
        return self.task.done(self.world, self.settings.reach, poses)

    def at_position(self, poses: np.ndarray) -> np.ndarray:
        """Which poses have the tool at the task's position, whatever else it asks for."""
        tools = tool_position(self.world, np.ascontiguousarray(poses))[0]
        return np.linalg.norm(tools - self.task.position, axis=1) < self.settings.reach.tolerance

    def explain(self, pose: np.ndarray) -> str:
        """What is missing at one pose."""
        return self.task.explain(self.world, self.settings.reach, pose)

    def added_cost(self, joints: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The added tasks' cost and its slopes, for positions, velocities, accelerations and commands, stacked."""
        moments = joints.reshape(4, -1, joints.shape[-1])
        cost, slopes = added_cost(self.world, self.task.position, self.settings.task, moments)
        return cost.reshape(joints.shape[1:-1]), slopes.reshape(joints.shape)

    def added_cost_at_rest(self, poses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The same for an arm that stands at each of ``poses``, with the slopes along those."""
        costs, slopes = self.added_cost(np.array([poses, *[np.zeros_like(poses)] * 3]))
        return costs, slopes[0]

    def penalties(self, paths: np.ndarray, interval: float | np.ndarray, ends: np.ndarray) -> np.ndarray:
        """What the added tasks cost along each path, as the delay that would cost as much, s.

        ``paths`` is (samples, arms, joints), ``interval`` s apart, and each counts until its time in ``ends``.
        """
        if not self.settings.task.active:
            return np.zeros(len(ends))
        steps = np.broadcast_to(interval, ends.shape)
        velocities = np.diff(paths, axis=0, prepend=paths[:1]) / steps[:, None]
        accelerations = np.diff(velocities, axis=0, prepend=velocities[:1]) / steps[:, None]
        costs = self.added_cost(np.array([paths, velocities, accelerations, velocities]))[0]
        times = np.arange(len(paths))[:, None] * steps
        penalties = np.where(times <= ends, costs, 0).sum(axis=0) * steps / WAITING_COST
        return np.where(np.abs(penalties) < LEAST_PENALTY, 0.0, penalties)

    def broken_bound(self, poses: np.ndarray, velocities: np.ndarray) -> str:
        """The added tasks' bounds that these joint states break; empty if there is none."""
        return broken_bound(self.world, self.settings.task, poses, velocities)

    def broken_along(self, path: np.ndarray, interval: float | np.ndarray) -> str:
        """The same for poses that are ``interval`` s apart, or at those times."""
        return broken_along(self.world, self.settings.task, path, interval)

    def braking_time(self, velocities: np.ndarray) -> np.ndarray:
        """How long each joint may take to stop, s."""
        return np.abs(velocities) / (WEAKEST_BRAKING * self.world.limits[ACCELERATION])

    def settled(self, ahead: np.ndarray) -> np.ndarray:
        """Which arms, given as ``anticipate`` does, are at the goal and would stay there if they braked."""
        poses, velocities, _ = state_parts(ahead)
        stops = poses + velocities * (self.settings.guard.reaction + self.braking_time(velocities) / 2)
        near = self.at_goal(np.concatenate([poses, stops]))
        return near[: len(poses)] & near[len(poses) :]


def situation_of(scene: Scene, policy: Policy, settings: Settings) -> Situation:
    """The scene's own parameters go over ``settings``. Of a job, this is the first step."""
    settings = Configuration(settings).changed(scene.parameters).settings
    if any(step.task.endless for step in scene.steps) and not policy.repeats:
        raise InputError(f"duration: only has a meaning for a policy with 'repeats: true', which {policy.file} lacks")
    if policy.repeats and not scene.job:
        raise InputError(f"{policy.file} has 'repeats: true', so the scene needs a 'duration' to run it for")
    return Situation(policy, scene.steps[0].task.under(settings.reach), scene.obstacles, settings)
