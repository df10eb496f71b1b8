"""How fast the arm may go along a path: within its limits, and so that the guard has no cause to step in."""

import numpy as np

from apg_ros.arm.kinematics import ACCELERATION, SPEED, tool_position
from apg_ros.arm.robot import TICK
from apg_ros.arm.speed_profile import speed_profile
from apg_ros.dynamics.response import DELAY, PROMISED, SENT, VELOCITY, Q, at_rest, steady_gain
from apg_ros.reach.joint_path import BRISKEST, JointPath, lengths_along, tangents_of
from apg_ros.reach.situation import Situation
from apg_ros.safety.envelope import bounds_around
from apg_ros.safety.guard import PASSED
from apg_ros.tasks.bounds import zone_speeds

TOOL_SHARE = 0.9  # of the tool's speed limit
TRIED_SHARES = 0.8 ** np.arange(1, 16)  # of a speed that the guard would not pass
LOOKED_AT = 3  # the guard is asked about every third sample
SLOWDOWNS = np.geomspace(1, 4, 9)  # the factors on the least duration that are tried for added tasks
EVEN_SAMPLES = 60


def timed(situation: Situation, response: np.ndarray, poses: np.ndarray, slow: np.ndarray) -> tuple[JointPath, float]:
    """``poses`` with their speeds, and the time that they take, s. Those marked ``slow`` are a straight approach."""
    world = situation.world
    lengths = lengths_along(poses)
    tangents = tangents_of(poses)
    turning = np.gradient(tangents, lengths, axis=0)
    accelerations = np.minimum(world.limits[ACCELERATION], BRISKEST)

    def profile(ceilings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return speed_profile(lengths, tangents, turning, ceilings, accelerations)

    braking, reached = profile(_ceilings(situation, poses, tangents, slow))
    braking, reached = profile(np.minimum(braking, _passed_speeds(situation, response, poses, tangents, reached)))
    times = np.r_[0, (2 * np.diff(lengths) / np.maximum(reached[1:] + reached[:-1], 1e-3)).cumsum()]
    if not situation.settings.task.active:
        return JointPath(poses, braking), float(times[-1])
    moments = np.linspace(0, times[-1], EVEN_SAMPLES)
    even = np.column_stack([np.interp(moments, times, joint) for joint in poses.T])
    slowdown = best_slowdown(situation, even, times[-1] * SLOWDOWNS) / times[-1]
    # The speeds that the arm would reach are low at the start, so it speeds up gently too.
    speeds = braking if slowdown < 1.01 else np.maximum(reached, np.r_[reached[1:], 0]) / slowdown
    return JointPath(poses, speeds), float(slowdown * times[-1])


def best_slowdown(situation: Situation, poses: np.ndarray, durations: np.ndarray) -> float:
    """Which of ``durations``, s, is best for running through ``poses`` evenly, with the added tasks' penalty."""
    paths = poses[:, None].repeat(len(durations), axis=1)
    penalties = situation.penalties(paths, durations / (len(poses) - 1), durations)
    return float(durations[(durations + penalties).argmin()])


def _ceilings(situation: Situation, poses: np.ndarray, tangents: np.ndarray, slow: np.ndarray) -> np.ndarray:
    """The speeds along the path that the limits on the joints' speed and on the tool's allow, rad/s."""
    settings = situation.settings
    tools, jacobians = tool_position(situation.world, poses)
    tool_limits = np.minimum(situation.world.tool_speed, zone_speeds(settings.task, tools))
    tool_limits[slow] = np.minimum(tool_limits[slow], settings.reach.approach_speed)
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
