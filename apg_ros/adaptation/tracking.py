"""Looks a few seconds ahead of a ``Tracker``, and bends its motion round what is in the way: a receding horizon."""

from dataclasses import dataclass, replace

import numpy as np

from apg_ros.adaptation.bending import TURN_LEVER, Bending, blocked_samples, swerves
from apg_ros.adaptation.path_search import PathSearch, postures
from apg_ros.arm.geometry import is_clear
from apg_ros.arm.kinematics import SPEED, tool_position
from apg_ros.arm.robot import TICK
from apg_ros.arm.world import world_after
from apg_ros.dynamics.macro_step import DURATION, TICKS, state_parts
from apg_ros.dynamics.response import DELAY, advance, anticipate, at_rest
from apg_ros.reach.joint_path import JointPath
from apg_ros.reach.situation import Situation
from apg_ros.reach.tracker import Tracker, Trajectory
from apg_ros.tasks.task import PointTask

SAMPLES = 25  # macro-steps ahead
EXTRAPOLATED = 1.5  # s for which a trajectory is taken to go on past its end
POINT_LEVER = 0.02  # m of departure for each rad that the tool is turned, if only its position is asked for
LEFT_BEHIND = 0.04  # m from its reference at the horizon, at which an arm needs a path and not a bend
SOON = 12  # macro-steps: the goal is not left any earlier, since it may yet stop or turn
ROOM = 0.02  # m, at least, around the posture in which such a path meets the goal again
PATH_END = 0.1  # rad from a path's end at which it has served


@dataclass(frozen=True, eq=False)
class Bend:
    detour: Trajectory | JointPath | None  # None if the way is clear


def find_bend(
    situation: Situation,
    response: np.ndarray,
    state: np.ndarray,
    tracker: Tracker,
    now: float,
    random: np.random.Generator,
) -> Bend:
    """For an arm that is in ``state`` at ``now``. Both that and ``tracker`` are used up."""
    pose, velocity, _ = (part[0] for part in state_parts(anticipate(response, situation.world.limits, state)))
    times = now + TICK * response[0, DELAY] + DURATION * np.arange(SAMPLES)
    if tracker.trajectory:
        reference = _extrapolated(tracker.trajectory, times)
    else:
        reference = _towards_goal(situation, response, state, tracker)
    # The arm need not be on a trajectory, and the way onto it must be clear too.
    joining = reference + np.linspace(1, -2, SAMPLES).clip(0)[:, None] * (pose - reference[0])
    if not blocked_samples(situation, joining).any():
        return Bend(None)
    previous = tracker.detour
    if isinstance(previous, JointPath) and _still_serves(situation, previous, pose):
        return Bend(previous)

    lever = TURN_LEVER if tracker.trajectory or situation.task.exact else POINT_LEVER
    rate = velocity - (reference[1] - reference[0]) / DURATION
    bending = Bending(situation, reference, pose - reference[0], rate, returns=False, lever=lever)
    guesses = bending.improve(joining - reference + swerves(situation, joining), iterations=5)[:2]
    if isinstance(previous, Trajectory):
        guesses = np.vstack([guesses, previous.at(times)[None] - reference])
    poses = reference + bending.improve(guesses, iterations=6)[0]
    if not tracker.trajectory and _falls_behind(situation, reference, poses):
        ends = _meeting_postures(situation, tracker, reference[-1], pose, random)
        if len(ends) and (path := _way_round(situation, response, pose, ends, random)):
            return Bend(path)
    return Bend(Trajectory(times, poses))


def _still_serves(situation: Situation, path: JointPath, pose: np.ndarray) -> bool:
    unfinished = np.linalg.norm(path.poses[-1] - pose) > PATH_END
    return bool(unfinished and is_clear(situation.world, path.poses, situation.settings.guard.margin / 2).all())


def _extrapolated(trajectory: Trajectory, times: np.ndarray) -> np.ndarray:
    end = trajectory.times[-1]
    return trajectory.at(times) + np.outer((times - end).clip(0, EXTRAPOLATED), trajectory.velocity(end))


def _towards_goal(situation: Situation, response: np.ndarray, state: np.ndarray, tracker: Tracker) -> np.ndarray:
    """What the arm would do if nothing were in its way, and the goal went on as it is. ``state`` is moved on."""
    limits = situation.world.limits
    poses = []
    for sample in range(SAMPLES):
        moved = replace(situation, task=situation.task.moved((sample + 0.5) * DURATION * tracker.goal_velocity))
        poses.append(state_parts(anticipate(response, limits, state))[0][0])
        for _ in range(TICKS):
            commands = tracker.towards_goal(moved, response, state, anticipate(response, limits, state))
            advance(response, limits, state, commands.clip(-limits[SPEED], limits[SPEED]))
    return np.array(poses)


def _falls_behind(situation: Situation, reference: np.ndarray, bent: np.ndarray) -> bool:
    """Whether the bend soon leaves the reference, and is not back by the horizon."""
    own, followed = (tool_position(situation.world, poses[[SOON, -1]])[0] for poses in (reference, bent))
    return bool(np.linalg.norm(own - followed, axis=1).min() > LEFT_BEHIND)


def _meeting_postures(
    situation: Situation, tracker: Tracker, own_end: np.ndarray, pose: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """Where to wait for the goal at the horizon: in the posture ``own_end``, or else in any that has room there."""
    horizon = SAMPLES * DURATION
    world = world_after(situation.world, horizon)
    room = max(ROOM, 2 * situation.settings.guard.margin)
    if is_clear(world, own_end[None].copy(), room)[0]:
        return own_end[None].copy()
    if situation.minds_orientation and not situation.task.exact:  # only the policy knows how the tool must be turned
        return np.empty((0, len(pose)))
    later = replace(situation.without_movers(), task=situation.task.moved(horizon * tracker.goal_velocity))
    ends = postures(later, pose, random)
    return ends[is_clear(world, ends, room)]


def _way_round(
    situation: Situation, response: np.ndarray, start: np.ndarray, ends: np.ndarray, random: np.random.Generator
) -> JointPath | None:
    """A path to one of ``ends``, which are ahead of the goal. The arm may have to back out, and go round."""
    there = PointTask(tool_position(situation.world, ends[:1])[0][0])
    way = PathSearch(replace(situation, task=there), response, at_rest(start[None]), random, ends).best()
    return way.path if way else None
