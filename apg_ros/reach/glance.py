"""A rough look at the policy's own reach, for a sixth of the calls of a forecast. It decides only plain cases."""

from dataclasses import dataclass

import numpy as np

from apg_ros.arm.geometry import clearance
from apg_ros.arm.kinematics import SPEED, tool_position
from apg_ros.arm.robot import TICK
from apg_ros.dynamics.macro_step import state_parts
from apg_ros.dynamics.response import DELAY, Q, advance, anticipate
from apg_ros.reach.nominal import proposals
from apg_ros.reach.situation import Situation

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
    """For one arm in ``state``. None unless the policy settles at the goal's position, and soon."""
    if situation.policy.sequential:
        return None
    world = situation.world
    limits = world.limits
    state = state.copy()
    poses = [state[0, Q].copy()]
    settled_for = 0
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
        earlier, tool = tool_position(world, np.array([poses[-1 - HELD // 2], poses[-1]]))[0]
        there = np.square(tool - situation.task.position).sum() < NEAR**2
        slow = np.square(tool - earlier).sum() < (SLOW * HELD * TICK) ** 2
        turning = situation.minds_orientation and np.abs(velocity).max() > TURNING
        settled_for = settled_for + 1 if there and slow and not turning else 0
        if settled_for == SETTLING:
            return _judged(situation, np.array(poses))
    return None


def _judged(situation: Situation, poses: np.ndarray) -> Glance:
    wanted = situation.policy_clearance
    gaps = clearance(situation.world, poses, wanted + ROUGHNESS)[0]
    hits = gaps.min() < min(wanted, gaps[0]) - ROUGHNESS
    still_to_go = np.linalg.norm(tool_position(situation.world, poses[-1:])[0] - situation.task.position)
    misses = situation.distance(poses[-1:])[0] > situation.tolerance + 2 * still_to_go + PLAIN_MISS
    return Glance(poses, bool(hits or misses), bool(gaps.min() >= wanted + ROUGHNESS))
