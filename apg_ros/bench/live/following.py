"""The live families in which the arm follows something: a goal that moves, or a policy known only by its topic."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from rclpy.duration import Duration
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from apg_ros.arm.geometry import clearance
from apg_ros.arm.kinematics import tool_position
from apg_ros.arm.robot import TICK
from apg_ros.arm.rotations import rotation_from_rpy
from apg_ros.arm.world import build_world
from apg_ros.bench.families import listed
from apg_ros.bench.live.cases import Case
from apg_ros.bench.live.cell import Cell
from apg_ros.bench.live.record import Record
from apg_ros.bench.skills import START, skill
from apg_ros.dynamics.macro_step import DURATION
from apg_ros.dynamics.model import nominal_fit, response_of
from apg_ros.dynamics.response import advance, at_rest
from apg_ros.policy.policy import Policy
from apg_ros.reach.nominal import NominalController
from apg_ros.reach.situation import Situation, situation_of
from apg_ros.reach.skill import SkillController, own_motion, share_kept
from apg_ros.resources import resource
from apg_ros.settings import Settings
from apg_ros.tasks.task import PointTask

TRAJECTORY_POLICY = "examples/policy/trajectory.yaml"
GOAL_SPEED = 0.05  # m/s
GOAL_RATE = 30.0  # Hz
GOAL_TRAVEL = 16.0  # s
RECOVERY = 3.0  # s after the way is clear at which the lag is taken
CHUNK_PERIOD = 0.5  # s
CHUNK_STEP = 0.1  # s
CHUNK_POINTS = 20


@dataclass(frozen=True)
class Followed:
    touched: bool
    stops: int  # times that the status left 'moving' on the way
    longest_gap: float  # ms between two commands
    lag: float | None = None  # m more than the policy's own, at worst, before the post is near
    late_lag: float | None = None  # likewise, from RECOVERY after the policy's own way is clear again
    kept: float | None = None


def moving_goal(cell: Cell, policy: Policy, method: dict[str, Any], random: np.random.Generator) -> Followed:
    """The goal goes round the base at 5 cm/s, and a post stands on its way or just inside it."""
    radius, height = random.uniform([0.36, 0.2], [0.46, 0.35])

    def goal_at(elapsed: float) -> np.ndarray:
        return rotation_from_rpy([0, 0, (GOAL_SPEED * min(elapsed, GOAL_TRAVEL) - 0.3) / radius]) @ [radius, 0, height]

    tall = height + random.uniform(0.05, 0.3)
    post = listed(
        "post", "cylinder", position=[radius - random.uniform(0, 0.1), 0, tall / 2], radius=0.025, height=tall
    )
    start = np.array([-0.3 / radius, -0.4, 1.4, 1.571, 1.3, 1.4])
    case = Case({"start": start.tolist(), "goal": goal_at(0).tolist(), "obstacles": [post]})
    with cell.serving(policy.file, case, **method):
        cell.place(case)
        cell.trial(case)
        record = _repeat(cell, GOAL_TRAVEL, 1 / GOAL_RATE, lambda elapsed: cell.send_goal(goal_at(elapsed)))
    times, poses = _motion(record)
    world = build_world(policy.robot, case.scene.obstacles)
    own = _alone(policy, poses[0], goal_at)[np.minimum(times / TICK, GOAL_TRAVEL / TICK - 1).astype(int)]
    goals = np.array([goal_at(each) for each in times])
    lags = np.subtract(*(np.linalg.norm(tool_position(world, each)[0] - goals, axis=1) for each in (poses, own)))
    blocked = times[clearance(world, own, 0.015)[1] >= 0]
    before = times < blocked.min(initial=np.inf) - RECOVERY
    after = times > blocked.max(initial=0) + RECOVERY
    return _followed(policy, case, record, lag=lags[before].max(initial=0), late_lag=lags[after].max(initial=0))


def trajectory(cell: Cell, policy: Policy, method: dict[str, Any], random: np.random.Generator) -> Followed:
    """A repeating policy publishes its next two seconds twice a second, and something stands on its figure."""
    case = Case(skill(policy, random))
    situation = situation_of(case.scene, policy, Settings())
    file = resource(TRAJECTORY_POLICY)
    publisher = cell.create_publisher(JointTrajectory, Policy(file).topic, 1)

    def publish(_: float) -> None:
        """What the policy would do on an arm that obeyed at once. It begins each chunk with a blank memory."""
        message = JointTrajectory(joint_names=list(policy.robot.joints))
        message.header.stamp = cell.get_clock().now().to_msg()
        pose = cell.feed.pose[None]
        memory = policy.memory_after(0 * pose, pose)
        for step in range(1, CHUNK_POINTS + 1):
            action, memory = policy.step(pose, 0 * pose, situation.goal, memory)
            pose = pose + CHUNK_STEP * policy.command(action, pose)
            moment = Duration(seconds=step * CHUNK_STEP).to_msg()
            message.points.append(JointTrajectoryPoint(positions=pose[0].tolist(), time_from_start=moment))
        publisher.publish(message)

    duration = case.document["duration"]
    with cell.serving(file, case, **method):
        cell.place(case)
        record = _repeat(cell, duration, CHUNK_PERIOD, publish)
    cell.destroy_publisher(publisher)
    response = response_of(nominal_fit(policy.robot))
    own = own_motion(situation, response, SkillController(len(START)), at_rest(case.scene.start[None]), duration)
    return _followed(
        policy, case, record, kept=share_kept(situation, own.poses[round(4 / DURATION) :], _motion(record)[1])
    )


def _repeat(cell: Cell, duration: float, period: float, send: Callable[[float], None]) -> Record:
    """Call ``send`` with the time, s, every ``period``, and record what the arm does."""
    record = cell.record = Record()
    while (elapsed := time.monotonic() - record.began) < duration:
        send(elapsed)
        cell.wait(period - (time.monotonic() - record.began) % period)
    cell.record = Record(states=record.states[-1:])
    return record


def _motion(record: Record) -> tuple[np.ndarray, np.ndarray]:
    return np.array([at - record.began for at, _ in record.states]), np.array(
        [each.position for _, each in record.states]
    )


def _alone(policy: Policy, start: np.ndarray, goal_at: Callable[[float], np.ndarray]) -> np.ndarray:
    """The policy's own pose at each tick, in the model, with nothing in its way."""
    response = response_of(nominal_fit(policy.robot))
    nominal = NominalController(None)
    state = at_rest(start[None])
    poses = []
    for tick in range(round(GOAL_TRAVEL / TICK)):
        situation = Situation(policy, PointTask(goal_at(tick * TICK)), (), Settings())
        poses.append(state[0, 0].copy())
        advance(response, situation.world.limits, state, nominal.policy_alone(situation, state))
    return np.array(poses)


def _followed(policy: Policy, case: Case, record: Record, **figures: float) -> Followed:
    touched = clearance(build_world(policy.robot, case.scene.obstacles), _motion(record)[1], 0.0)[0].min() < 0
    stops = [words for at, words in record.said if at > record.began + 1 and not words.startswith("moving")]
    gaps = np.diff([at for at, _ in record.commands])
    return Followed(
        bool(touched), len(stops), 1e3 * float(gaps.max()), **{key: float(each) for key, each in figures.items()}
    )
