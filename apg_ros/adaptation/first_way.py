"""Start at once, and learn on the way: a first path that passes its test, and then whatever tests better."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from apg_ros.adaptation.choice import Choice, best_detour, choose, reconsider
from apg_ros.adaptation.detours import Detour, Detours
from apg_ros.adaptation.path_search import PathSearch
from apg_ros.adaptation.straight import is_at_work
from apg_ros.adaptation.timing import TimedPath
from apg_ros.adaptation.trainer import Training, train_along
from apg_ros.arm.geometry import is_clear
from apg_ros.arm.inverse_kinematics import refine
from apg_ros.dynamics.macro_step import state_parts
from apg_ros.dynamics.response import Q, anticipate
from apg_ros.reach.forecast import forecast, keeps_clear
from apg_ros.reach.glance import Glance, glance
from apg_ros.reach.joint_path import JointPath
from apg_ros.reach.situation import Situation

SLACK = 1.5  # s by which a path may be later in its test than it was planned
AT_REST = 0.08  # rad/s under which a path is planned as from rest
WORTHWHILE = 0.04  # s that a detour must gain to take over


class _Passed(NamedTuple):
    detour: Detour
    path: np.ndarray  # as forecast


def set_off(
    situation: Situation, response: np.ndarray, detours: Detours, state: np.ndarray, random: np.random.Generator
) -> Choice:
    """As ``choose``, but with the cheap guesses first, and with a new path if that is quickly found."""
    settings = situation.settings
    if settings.task.active or situation.world.obstacle_speed or not settings.may_learn:
        return choose(situation, response, detours, state)
    own = None if situation.without_policy else glance(situation, response, state)
    if own and own.clear and not own.fails:
        tried = forecast(situation, response, None, state)
        if np.isfinite(tried.arrivals[0]) and keeps_clear(situation, tried.paths)[0]:
            return Choice(None, True, tried.paths[:, 0], tried.paths[:, 0])
    if situation.without_policy or (own and own.fails):
        policy_path = own.poses[::2] if own else state[:, Q]
        known = best_detour(situation, response, detours, state, policy_path)
        if known and known.arrives:
            return known
        if first := _first_path(situation, response, state, own, random):
            return Choice(len(detours), True, first.path, policy_path, found=first.detour)
        return choose(situation, response, detours, state)
    choice = choose(situation, response, detours, state)
    if choice.arrives or choice.screening.refusal or (choice.screening.doubt and not situation.task.exact):
        return choice
    first = _first_path(situation, response, state, own, random)
    return (
        replace(choice, place=len(detours), arrives=True, path=first.path, found=first.detour, miss="")
        if first
        else choice
    )


def improve(
    situation: Situation,
    response: np.ndarray,
    state: np.ndarray,
    first: JointPath,
    random: np.random.Generator,
    carry_on: Callable[[Training], bool],
) -> Training:
    """More detours, for an arm in ``state`` that has just set off on ``first``.

    They are the best path that a thorough search finds and, for a point, a network trained by Adaptive Policy Gradient.
    """
    search = _search(situation, response, state, random)
    found = search.thorough(ends=None if situation.task.exact else first.poses[-1:]) if search else ()
    passed = next(filter(None, (_tested(situation, response, state, each) for each in found)), None)
    training = Training((passed.detour,) if passed else (), passed=1.0)
    if situation.by_path or not carry_on(training):
        return training
    learned = train_along(situation, response, passed.detour.actor if passed else first, random)
    return replace(learned, detours=training.detours + learned.detours)


def swap_if_better(
    situation: Situation, response: np.ndarray, detours: Detours, state: np.ndarray, in_use: Detour
) -> Choice:
    """Of ``detours``, the one that arrives soonest from ``state``. The one ``in_use`` stays, unless another gains."""
    tried = [forecast(situation, response, detour.actor, state) for detour in detours]
    scores = [
        each.scores[0] - (WORTHWHILE if detour is in_use else 0) for detour, each in zip(detours, tried, strict=True)
    ]
    best = int(np.argmin(scores))
    if np.isinf(scores[best]):
        return reconsider(situation, response, detours, state, in_use)
    return Choice(best, True, tried[best].paths[:, 0], state[:0, Q])


def _first_path(
    situation: Situation, response: np.ndarray, state: np.ndarray, own: Glance | None, random: np.random.Generator
) -> _Passed | None:
    ends = _policy_posture(situation, own)
    if ends is None and situation.minds_orientation and not situation.task.exact:
        return None  # only a network keeps the tool turned as the policy means it to be
    search = _search(situation, response, state, random)
    for found in search.hasty(ends) if search else ():
        if passed := _tested(situation, response, state, found):
            return passed
    return None


def _policy_posture(situation: Situation, own: Glance | None) -> np.ndarray | None:
    """For a point, the one in which the policy would have ended, if there is room for it."""
    if own is None or situation.task.exact:
        return None
    world = situation.world
    end = refine(world, partial(situation.task.residual, world), own.poses[-1:].copy())
    return end if is_clear(world, end, situation.policy_clearance)[0] else None


def _search(
    situation: Situation, response: np.ndarray, state: np.ndarray, random: np.random.Generator
) -> PathSearch | None:
    """None for an arm that moves while at work on something: it must stop, and then leave in a straight line."""
    pose, velocity, _ = (part[0].copy() for part in state_parts(anticipate(response, situation.world.limits, state)))
    if np.abs(velocity).max() < AT_REST:
        return PathSearch(situation, response, pose, random)
    if situation.task.exact and (situation.task.straight or is_at_work(situation, pose)):
        return None
    return PathSearch(situation, response, pose, random, velocity)


def _tested(situation: Situation, response: np.ndarray, state: np.ndarray, found: TimedPath) -> _Passed | None:
    tried = forecast(situation, response, found.path, state, patience=(found.duration + 2 * SLACK) * situation.pace)
    if not tried.arrivals[0] < found.duration + SLACK:
        return None
    detour = Detour(situation.task.position, found.path, float(tried.arrivals[0]) * situation.pace)
    return _Passed(detour, tried.paths[:, 0])
