"""Follows what does not stand still: a trajectory that a node keeps publishing, or a goal that moves."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from apg_ros.arm.inverse_kinematics import solve
from apg_ros.arm.kinematics import ACCELERATION
from apg_ros.arm.robot import TICK
from apg_ros.dynamics.macro_step import state_parts
from apg_ros.dynamics.response import DECAY, DELAY, steady_gain
from apg_ros.reach.joint_path import BRISKEST, PULL, JointPath
from apg_ros.reach.nominal import NominalController
from apg_ros.reach.situation import Situation

SMOOTHED = 0.1  # s to either side over which a trajectory's velocity is taken
LEAD = 1 / PULL  # s by which the servo aims ahead of a goal, and so makes up for trailing it


@dataclass(frozen=True, eq=False)
class Trajectory:
    times: np.ndarray  # s on the loop's clock, rising
    poses: np.ndarray  # (times, joints) rad

    def at(self, times: np.ndarray | list[float]) -> np.ndarray:
        """It stands still before its beginning and after its end."""
        return np.column_stack([np.interp(times, self.times, joint) for joint in self.poses.T])

    def velocity(self, time: float) -> np.ndarray:
        """rad/s. Up to its very end, it is as if the trajectory went on."""
        span = np.clip([time - SMOOTHED, time + SMOOTHED], self.times[0], self.times[-1])
        earlier, later = self.at(span)
        return (later - earlier) / max(span[1] - span[0], TICK)


class Tracker(NominalController):
    """Follows ``detour`` while there is one, and otherwise ``trajectory`` or, with none, the situation's goal."""

    may_pause = True

    def __init__(self, clock: Callable[[], float]) -> None:
        super().__init__(None)
        self._clock = clock
        self.trajectory: Trajectory | None = None
        self.goal_velocity = np.zeros(3)  # m/s
        self.detour: Trajectory | JointPath | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_clock": None}

    def command(self, situation: Situation, response: np.ndarray, states: np.ndarray, ahead: np.ndarray) -> np.ndarray:
        if isinstance(self.detour, JointPath):
            return self.detour.follow(response, situation.world.limits, ahead)
        if followed := self.detour or self.trajectory:
            return _follow(situation, response, followed, self._clock(), ahead)
        return self.towards_goal(situation, response, states, ahead)

    def towards_goal(
        self, situation: Situation, response: np.ndarray, states: np.ndarray, ahead: np.ndarray
    ) -> np.ndarray:
        """The policy's command or, for a goal that it would not meet, that of a servo on the task's residual."""
        if not situation.without_policy and (situation.minds_orientation or not situation.task.exact):
            return self.policy_alone(situation, states)
        poses = state_parts(ahead)[0].copy()
        task = situation.task.moved(LEAD * self.goal_velocity)
        aim = solve(situation.world, partial(task.residual, situation.world), poses, iterations=3, damping=0.02)
        return _pull(situation, aim - poses) / steady_gain(response)

    def settled(self, situation: Situation, ahead: np.ndarray) -> bool:
        return False


def _follow(
    situation: Situation, response: np.ndarray, trajectory: Trajectory, now: float, ahead: np.ndarray
) -> np.ndarray:
    poses, velocities, _ = state_parts(ahead)
    acting = now + TICK * response[0, DELAY]
    lag = TICK * np.maximum(-1 / response[:, DECAY] - 1, 0)
    velocity = trajectory.velocity(acting + float(lag.mean()))
    errors = trajectory.at([acting]) - poses + lag * (velocity - velocities)
    return (velocity + _pull(situation, errors)) / steady_gain(response)


def _pull(situation: Situation, errors: np.ndarray) -> np.ndarray:
    """Velocities, rad/s, that close ``errors``, rad, and from which each joint can still brake in time."""
    braking = 0.8 * np.minimum(situation.world.limits[ACCELERATION], BRISKEST)
    return np.sign(errors) * np.minimum(PULL * np.abs(errors), np.sqrt(braking * np.abs(errors)))
