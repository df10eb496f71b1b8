"""The motions in a report that no arm made: they are run in the model."""

from contextlib import suppress

import numpy as np

from apg_ros.adaptation.detours import Detours
from apg_ros.arm.robot import TICK
from apg_ros.dynamics.response import at_rest
from apg_ros.errors import ApgError
from apg_ros.files.motion import Motion
from apg_ros.reach.assessment import HOLD
from apg_ros.reach.forecast import REVIEW_EVERY, forecast
from apg_ros.reach.nominal import Actor
from apg_ros.reach.situation import Situation


def unguarded_policy(situation: Situation, response: np.ndarray, start: np.ndarray) -> Motion:
    """It passes through whatever is in its way."""
    return _in_model(situation, response, None, start, guarded=False)


def best_attempt(situation: Situation, response: np.ndarray, detours: Detours, start: np.ndarray) -> Motion:
    """Whichever ends nearest to the goal under the guard: one of ``detours``, or the policy."""
    actors = [detour.actor for detour in detours if detour.serves(situation) and not situation.task.endless]
    attempts = [_in_model(situation, response, actor, start, guarded=True) for actor in (*actors, None)]
    return min(attempts, key=lambda attempt: situation.distance(attempt.poses[-1][None])[0])


def _in_model(
    situation: Situation, response: np.ndarray, actor: Actor | None, start: np.ndarray, guarded: bool
) -> Motion:
    path = start[None]
    with suppress(ApgError):  # the policy itself may be what failed
        path = forecast(situation, response, actor, at_rest(path), guarded).paths[:, 0]
    sampled = REVIEW_EVERY * TICK * np.arange(len(path))
    times = np.arange(0, sampled[-1] + HOLD + 2 * TICK, TICK)  # it then stands, for as long as an arrival takes
    poses = np.column_stack([np.interp(times, sampled, joint) for joint in path.T])
    motion = Motion()
    for time, pose in zip(times.tolist(), poses, strict=True):
        motion.add(time, pose, np.zeros_like(pose))
    return motion
