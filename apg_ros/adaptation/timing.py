"""How fast the arm may go along a path: within its limits, and so that the guard has no cause to step in."""

from dataclasses import dataclass

import numpy as np

from apg_ros.arm.kinematics import ACCELERATION, SPEED, tool_position
from apg_ros.arm.robot import TICK
from apg_ros.arm.speed_profile import speed_profile
from apg_ros.dynamics.response import DELAY, PROMISED, SENT, VELOCITY, Q, at_rest, steady_gain
from apg_ros.reach.joint_path import BRISKEST, JointPath, lengths_along, moves_on, tangents_of
from apg_ros.reach.situation import Situation
from apg_ros.safety.envelope import bounds_around
from apg_ros.safety.guard import PASSED
from apg_ros.tasks.bounds import zone_speeds

TOOL_SHARE = 0.9  # of the tool's speed limit
TRIED_SHARES = 0.8 ** np.arange(1, 16)  # of a speed that the guard would not pass
LOOKED_AT = 3  # the guard is asked about every third sample
SLOWDOWNS = np.geomspace(1, 4, 9)  # the factors on the least duration that are tried for added tasks
EVEN_SAMPLES = 60


@dataclass(frozen=True, eq=False)
class TimedPath:
    path: JointPath
    duration: float  # s


class Stretch:
    """Poses, rad, and how fast the arm may go along them. ``slow`` marks those of a straight approach.

    The guard is asked about the speeds of an arm that leaves the stretch at up to ``last_speed``, rad/s.
    """

    def __init__(
        self,
        situation: Situation,
        response: np.ndarray,
        poses: np.ndarray,
        slow: np.ndarray | bool,
        last_speed: float = 0.0,
    ) -> None:
        self.poses = poses = np.ascontiguousarray(poses)
        self.tangents = tangents_of(poses)
        self._lengths = lengths_along(poses)
        self._turning = np.gradient(self.tangents, self._lengths, axis=0)
        self._accelerations = np.minimum(situation.world.limits[ACCELERATION], BRISKEST)
        self._ceilings = _ceilings(situation, poses, self.tangents, slow)
        passed = _passed_speeds(situation, response, poses, self.tangents, self.speeds(last_speed))
        self._ceilings = np.minimum(self._ceilings, passed)

    def speeds(self, last: float = 0.0) -> np.ndarray:
        """At each pose, the speed that leaves time to turn, and to brake to ``last`` by the end; rad/s."""
        return self._profile(0.0, last)[0]

    def reached(self, first: float = 0.0, last: float = 0.0) -> np.ndarray:
        """The speeds that an arm has, if it begins at ``first``."""
        return self._profile(first, last)[1]

    def times(self, first: float = 0.0, last: float = 0.0) -> np.ndarray:
        """When it is then at each pose, s."""
        return times_along(self._lengths, self.reached(first, last))

    def duration(self, first: float = 0.0, last: float = 0.0) -> float:
        return float(self.times(first, last)[-1])

    def _profile(self, first: float, last: float) -> tuple[np.ndarray, np.ndarray]:
        return speed_profile(
            self._lengths, self.tangents, self._turning, self._ceilings, self._accelerations, float(first), float(last)
        )


def times_along(lengths: np.ndarray, speeds: np.ndarray) -> np.ndarray:
    """When an arm with ``speeds``, rad/s, passes each of ``lengths`` along a path, s."""
    return np.append(0, (2 * np.diff(lengths) / np.maximum(speeds[1:] + speeds[:-1], 1e-3)).cumsum())


def timed(situation: Situation, response: np.ndarray, poses: np.ndarray, slow: np.ndarray) -> TimedPath:
    """``poses`` from rest to rest. Those marked ``slow`` are a straight approach."""
    moving = moves_on(poses)
    if moving.sum() < 3:  # the arm is there already, and a path needs some length
        return timed(situation, response, poses[-1] + np.outer([2e-6, 1e-6, 0], np.ones(poses.shape[1])), slow[[0] * 3])
    stretch = Stretch(situation, response, poses[moving], slow[moving])
    times = stretch.times()
    slowdown = 1.0
    if situation.settings.task.active:
        moments = np.linspace(0, times[-1], EVEN_SAMPLES)
        even = np.column_stack([np.interp(moments, times, joint) for joint in stretch.poses.T])
        slowdown = best_slowdown(situation, even, times[-1] * SLOWDOWNS) / times[-1]
    # The speeds that the arm would reach are low at the start, so it speeds up gently too.
    reached = stretch.reached()
    speeds = stretch.speeds() if slowdown < 1.01 else np.maximum(reached, np.r_[reached[1:], 0]) / slowdown
    return TimedPath(JointPath(stretch.poses, speeds), float(slowdown * times[-1]))


def best_slowdown(situation: Situation, poses: np.ndarray, durations: np.ndarray) -> float:
    """Which of ``durations``, s, is best for running through ``poses`` evenly, with the added tasks' penalty."""
    paths = poses[:, None].repeat(len(durations), axis=1)
    penalties = situation.penalties(paths, durations / (len(poses) - 1), durations)
    return float(durations[(durations + penalties).argmin()])


def _ceilings(situation: Situation, poses: np.ndarray, tangents: np.ndarray, slow: np.ndarray | bool) -> np.ndarray:
    """The speeds along the path that the limits on the joints' speed and on the tool's allow, rad/s."""
    settings = situation.settings
    tools, jacobians = tool_position(situation.world, poses)
    tool_limits = np.minimum(situation.world.tool_speed, zone_speeds(settings.task, tools))
    tool_limits = np.where(slow, np.minimum(tool_limits, settings.reach.approach_speed), tool_limits)
    levers = np.linalg.norm(jacobians @ tangents[..., None], axis=(1, 2))
    joint_shares = np.abs(tangents) / situation.detour_limits[SPEED]
    return 1 / np.maximum(joint_shares.max(axis=1), levers / (TOOL_SHARE * tool_limits))


def _passed_speeds(
    situation: Situation, response: np.ndarray, poses: np.ndarray, tangents: np.ndarray, speeds: np.ndarray
) -> np.ndarray:
    """Where the guard would not pass ``speeds``, the speed that it would; elsewhere no limit.

    The joints brake at their own rates, so a stop leaves the path, and the further the faster the arm goes.
    """
    if situation.world.obstacle_speed:  # there is no telling when the arm will be where
        situation = situation.without_movers()
    bounds = bounds_around(response)

    def fails(samples: np.ndarray, tried: np.ndarray) -> np.ndarray:
        velocities = tangents[samples] * tried[:, None]
        commands = velocities / steady_gain(response)
        states = at_rest(poses[samples])
        states[:, Q] -= velocities * response[0, DELAY] * TICK
        states[:, VELOCITY] = states[:, PROMISED] = velocities
        states[:, SENT:] = commands[:, None]
        return situation.guard(response, bounds, states, commands)[1] != PASSED

    limits = np.full(len(poses), np.inf)
    failing = np.arange(1, len(poses), LOOKED_AT)
    failing = failing[fails(failing, 1.05 * speeds[failing])]
    for share in TRIED_SHARES:
        if not len(failing):
            break
        limits[failing] = share * speeds[failing]
        failing = failing[fails(failing, 1.05 * limits[failing])]
    return np.min([np.r_[np.inf, limits[:-1]], limits, np.r_[limits[1:], np.inf]], axis=0)
