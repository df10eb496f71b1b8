"""Takes a resting arm out of the way of an oncoming obstacle. The guard cannot: all that it can do is stop."""

from dataclasses import replace

import numpy as np

from apg_ros.arm.geometry import clearance
from apg_ros.arm.kinematics import ACCELERATION, POSITION, SPEED, World
from apg_ros.dynamics.macro_step import state_parts
from apg_ros.dynamics.response import VELOCITY, Q
from apg_ros.reach.nominal import NominalController
from apg_ros.reach.situation import Situation

NOTICE = 3.0  # s: an obstacle this near in time is a threat
HORIZON = 4.5  # s for which the place that the arm goes to must stay clear
STEP = 0.15  # s
IMMINENT = 1.2  # s: about as far as the guard looks ahead from a slow arm
BERTH = 0.015  # m beyond the guard's margin that an obstacle should pass at; an evasion tries for twice that
CANDIDATES = 200
FASTEST = 0.5  # rad/s
PULL = 3.0  # 1/s, over the last stretch
TRAVEL_COST = 0.005  # m of gap that a radian of travel is worth


class Evasion(NominalController):
    """Takes each joint straight to its place in ``pose``."""

    def __init__(self, pose: np.ndarray) -> None:
        super().__init__(None)
        self._pose = pose

    def command(self, situation: Situation, response: np.ndarray, states: np.ndarray, ahead: np.ndarray) -> np.ndarray:
        return _towards(situation.world, state_parts(ahead)[0], self._pose)

    def settled(self, situation: Situation, ahead: np.ndarray) -> bool:
        return bool(np.abs(state_parts(ahead)[0] - self._pose).max() < 0.02)


def threatened(situation: Situation, pose: np.ndarray, after: float = 0.0, notice: float = NOTICE) -> bool:
    """Whether a moving obstacle will soon come too near an arm that stays at ``pose``, from ``after`` s on."""
    if not situation.world.obstacle_speed:
        return False
    times = after + np.arange(0, notice, STEP)
    gaps = clearance(situation.world, np.tile(pose, (len(times), 1)), situation.settings.guard.margin + BERTH, times)[0]
    return bool(gaps.min() < gaps[0] - 1e-3)


def must_evade(situation: Situation, state: np.ndarray) -> bool:
    """Whether an arm in ``state``, if it braked now, should then step aside."""
    reach = situation.settings.reach
    if not (reach.step_aside and reach.authority):
        return False
    pose = state[0, Q]
    velocity = state[0, VELOCITY]
    return threatened(situation, pose + velocity * situation.braking_time(velocity) / 2)


def for_evasion(situation: Situation, pose: np.ndarray) -> Situation:
    """What the guard should check a step aside against.

    It passes only commands after which the arm could stop clear. With an obstacle about to arrive there are none, and
    it would hold the arm in the way. It is then shown the obstacles as standing where they now are.
    """
    if not threatened(situation, pose, notice=IMMINENT):
        return situation
    standing = tuple(
        replace(each, position=each.position + situation.elapsed * each.velocity, velocity=np.zeros(3))
        if each.velocity.any()
        else each
        for each in situation.obstacles
    )
    return replace(situation, obstacles=standing, elapsed=0.0)


def find_evasion(situation: Situation, pose: np.ndarray, velocity: np.ndarray) -> Evasion:
    """Of many short moves, the one that keeps the widest gaps, on the way and after it."""
    world = situation.world
    wanted = situation.settings.guard.margin + 2 * BERTH
    directions = np.random.default_rng(0).normal(0, 1.5, (CANDIDATES, len(pose)))
    offsets = np.linspace(0, 1, CANDIDATES)[:, None] * situation.robot.evasion_spread * directions
    ends = (pose + offsets).clip(-world.limits[POSITION], world.limits[POSITION])
    poses = np.tile(pose, (CANDIDATES, 1))
    velocities = np.tile(velocity, (CANDIDATES, 1))
    most = world.limits[ACCELERATION] * STEP
    gaps = []
    for time in np.arange(2 * STEP, HORIZON, STEP):  # one step is lost to this search and the arm's delay
        change = (_towards(world, poses, ends) - velocities).clip(-most, most)
        poses = poses + STEP * (velocities + change / 2)
        velocities = velocities + change
        gaps.append(clearance(world, poses, wanted, np.full(CANDIDATES, time))[0])
    worth = np.min(gaps, axis=0) + np.mean(gaps, axis=0) - TRAVEL_COST * np.linalg.norm(offsets, axis=1)
    return Evasion(ends[worth.argmax()])


def _towards(world: World, poses: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Velocities, rad/s, from which half of each joint's braking stops it at its end."""
    remaining = np.abs(ends - poses)
    speeds = np.minimum(np.sqrt(world.limits[ACCELERATION] * remaining), PULL * remaining)
    return np.sign(ends - poses) * np.minimum(speeds, np.minimum(world.limits[SPEED], FASTEST))
