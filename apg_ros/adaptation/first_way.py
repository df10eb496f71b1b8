"""Start at once, and learn on the way: a first path that passes its test, and then whatever tests better."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from apg_ros.adaptation.choice import Choice, best_detour, choose, reconsider
from apg_ros.adaptation.detours import Detour, Detours
from apg_ros.adaptation.path_search import PathSearch, Way
from apg_ros.adaptation.straight import leads_from
from apg_ros.adaptation.trainer import Training, train_along
from apg_ros.arm.geometry import is_clear
from apg_ros.arm.inverse_kinematics import refine
from apg_ros.dynamics.response import Q
from apg_ros.reach.forecast import forecast, keeps_clear
from apg_ros.reach.glance import Glance, glance
from apg_ros.reach.joint_path import JointPath
from apg_ros.reach.refusal import misplaced_goal
from apg_ros.reach.situation import Situation

WORTHWHILE = 0.04  # s that a detour must gain to take over
ACROSS = 0.15  # rad from the arm within which a path must pass, to take over


def set_off(
    situation: Situation, response: np.ndarray, detours: Detours, state: np.ndarray, random: np.random.Generator
) -> Choice:
    """As ``choose``, but with the cheap guesses first, and with a new path if that is quickly found."""
    settings = situation.settings
    if settings.task.active or situation.world.obstacle_speed or not settings.may_learn or misplaced_goal(situation):
        return choose(situation, response, detours, state)
    own = None if situation.without_policy else glance(situation, response, state)
    if own and own.clear and not own.fails:
        tried = forecast(situation, response, None, state)
        if np.isfinite(tried.arrivals[0]) and keeps_clear(situation, tried.paths)[0]:
            return Choice(None, True, tried.paths[:, 0], tried.paths[:, 0])

    plain = situation.without_policy or (own is not None and own.fails)
    if plain:
        policy_path = own.poses if own else state[:, Q]
        choice = best_detour(situation, response, detours, state, policy_path)
        choice = choice or Choice(None, False, policy_path, policy_path)
    else:
        choice = choose(situation, response, detours, state)
    if choice.arrives or choice.screening.refusal:
        return choice
    if way := _first_way(situation, response, state, own, random):
        return Choice(
            len(detours), True, way.poses, choice.policy_path, choice.screening, found=_detour(situation, way)
        )
    return choose(situation, response, detours, state) if plain else choice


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
    way = PathSearch(situation, response, state, random, None if situation.task.exact else first.poses[-1:]).best()
    training = Training((_detour(situation, way),) if way else (), passed=1.0)
    if situation.by_path or not carry_on(training):
        return training
    learned = train_along(situation, response, way.path if way else first, random, carry_on)
    return replace(learned, detours=training.detours + learned.detours)


def swap_if_better(
    situation: Situation, response: np.ndarray, detours: Detours, state: np.ndarray, in_use: Detour
) -> Choice:
    """Of ``detours``, the one that arrives soonest from ``state``. The one ``in_use`` stays, unless another gains."""
    tried = {}
    for detour in detours:
        actor = detour.actor
        # The way across to a path was never searched, so it leans on the guard, and goes worse than it is forecast.
        if detour is in_use or not isinstance(actor, JointPath) or leads_from(situation, actor, state[0, Q], ACROSS):
            tried[detour] = forecast(situation, response, actor, state)
    best = min(tried, key=lambda detour: tried[detour].scores[0] - (WORTHWHILE if detour is in_use else 0))
    if np.isinf(tried[best].scores[0]):
        return reconsider(situation, response, detours, state, in_use)
    return Choice(detours.index(best), True, tried[best].paths[:, 0], state[:0, Q])


def _first_way(
    situation: Situation, response: np.ndarray, state: np.ndarray, own: Glance | None, random: np.random.Generator
) -> Way | None:
    """To a point, it ends in the posture that the policy chose, if there is room for that."""
    world = situation.world
    if situation.task.exact:
        return PathSearch(situation, response, state, random).first()
    if own:
        end = refine(world, partial(situation.task.residual, world), own.poses[-1:].copy())
        if is_clear(world, end, situation.policy_clearance)[0]:
            return PathSearch(situation, response, state, random, end).first()
    if situation.minds_orientation:  # only a network keeps the tool turned nearly as the policy means it to be
        return None
    return PathSearch(situation, response, state, random).first()


def _detour(situation: Situation, way: Way) -> Detour:
    return Detour(situation.task.position, way.path, way.arrival * situation.pace)
