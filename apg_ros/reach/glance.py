"""A rough look at the policy's own reach, for a sixth of the calls of a forecast. It decides only plain cases."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from apg_ros.arm.geometry import clearance, is_clear
from apg_ros.arm.kinematics import SPEED, tool_position
from apg_ros.arm.robot import TICK
from apg_ros.dynamics.macro_step import state_parts
from apg_ros.dynamics.model import nominal_fit, response_of
from apg_ros.dynamics.response import DELAY, Q, advance, anticipate, at_rest
from apg_ros.policy.policy import SAMPLE_GOAL, Policy
from apg_ros.reach.nominal import proposals
from apg_ros.reach.situation import Situation, top_speed
from apg_ros.settings import Settings
from apg_ros.tasks.task import PointTask

HELD = 6  # ticks for which each of the policy's commands is held
LONGEST = 50  # commands
SETTLING = 3  # in a row, with the tool at the goal and slow
NEAR = 0.05  # m: many a policy creeps over the last centimetres
SLOW = 0.03  # m/s
TURNING = 0.05  # rad/s above which a policy that is told an orientation has not finished
ROUGHNESS = 0.015  # m by which a gap may differ from that on the policy's true path
PLAIN_MISS = 0.05  # m of the task's residual


@dataclass(frozen=True, eq=False)
class Glance:
    poses: np.ndarray  # (samples, joints) rad, every other tick
    fails: bool  # it plainly hits something, or ends in another pose
    clear: bool  # it plainly keeps clear


def glance(situation: Situation, response: np.ndarray, state: np.ndarray) -> Glance | None:
    """For one arm in ``state``. None unless the policy settles at the goal's position, and soon.

    On the way to a pose, a policy that is known to make reaches is followed only until it plainly hits something.
    """
    if situation.policy.sequential:
        return None
    world = situation.world
    limits = world.limits
    state = state.copy()
    poses = [state[0, Q].copy()]
    settled_for = 0
    may_break_off = situation.task.exact and makes_reaches(situation.policy)
    too_near = clearance(world, state[:, Q], situation.policy_clearance)[0][0] - ROUGHNESS
    for _ in range(LONGEST):
        # A command is held for a while, so the policy is shown the arm in the middle of that.
        ahead = anticipate(response, limits, state)
        position, velocity, _ = state_parts(ahead)
        position += (HELD / 2 - response[0, DELAY]) * TICK * velocity
        commands = proposals(situation, ahead).clip(-limits[SPEED], limits[SPEED])
        for tick in range(HELD):
            advance(response, limits, state, commands)
            if tick % 2:
                poses.append(state[0, Q].copy())
        if may_break_off and not is_clear(world, state[:, Q], too_near)[0]:
            return Glance(np.array(poses), fails=True, clear=False)
        tools = tool_position(world, np.array([poses[-1 - HELD // 2], poses[-1]]))[0]
        earlier, distance = np.linalg.norm(tools - situation.task.position, axis=1)
        moved = np.linalg.norm(tools[1] - tools[0])
        closing_in = distance < NEAR and earlier - distance > moved / 2  # and not circling
        there = distance < situation.settings.reach.tolerance or closing_in
        slow = moved < SLOW * HELD * TICK
        turning = situation.minds_orientation and np.abs(velocity).max() > TURNING
        settled_for = settled_for + 1 if there and slow and not turning else 0
        if settled_for == SETTLING:
            return _judged(situation, np.array(poses), too_near)
    return None


@lru_cache(maxsize=4)
def makes_reaches(policy: Policy) -> bool:
    """Whether it settles at a sample goal, from the arm's home."""
    situation = Situation(policy, PointTask(SAMPLE_GOAL.position), (), Settings())
    response = response_of(nominal_fit(policy.robot))
    return glance(situation, response, at_rest(policy.robot.home[None])) is not None


def get_to_know(policy: Policy) -> None:
    """Measure what is measured once of a policy, so that no goal waits for it."""
    top_speed(policy)
    makes_reaches(policy)


def _judged(situation: Situation, poses: np.ndarray, too_near: float) -> Glance:
    wanted = situation.policy_clearance
    gaps = clearance(situation.world, poses, wanted + ROUGHNESS)[0]
    hits = gaps.min() < too_near
    still_to_go = np.linalg.norm(tool_position(situation.world, poses[-1:])[0] - situation.task.position)
    misses = situation.distance(poses[-1:])[0] > situation.tolerance + 2 * still_to_go + PLAIN_MISS
    return Glance(poses, bool(hits or misses), bool(gaps.min() >= wanted + ROUGHNESS))
