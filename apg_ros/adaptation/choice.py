"""The choice of what to drive with, the policy alone or a detour, by forecasting each."""

from dataclasses import dataclass, field, replace

import numpy as np

from apg_ros.adaptation.detours import Detour, Detours
from apg_ros.adaptation.straight import leads_from
from apg_ros.arm.robot import TICK
from apg_ros.dynamics.response import SENT, Q
from apg_ros.reach.assessment import describe_stop
from apg_ros.reach.forecast import LONGEST_REACH, REVIEW_EVERY, Forecast, forecast, keeps_clear, patience_for
from apg_ros.reach.glance import glance
from apg_ros.reach.joint_path import JointPath
from apg_ros.reach.nominal import Actor
from apg_ros.reach.refusal import Screening, screen
from apg_ros.reach.situation import Situation


@dataclass(frozen=True, eq=False)
class Choice:
    place: int | None  # the chosen detour's index; None for the policy alone
    arrives: bool  # in the model, under the guard, with the added tasks seen to
    path: np.ndarray  # (samples, joints) rad, as predicted
    policy_path: np.ndarray  # the same for the policy alone and unguarded; empty if that was not looked at
    screening: Screening = field(default_factory=Screening)  # of a reach that is yet to begin
    miss: str = ""  # set if the goal is a pose, and even this would not end in it: it must not be driven
    found: Detour | None = None  # a first way, found just now; its place is after those that were offered

    def detour(self, detours: Detours) -> Detour | None:
        return None if self.place is None else self.found or detours[self.place]

    def actor(self, detours: Detours) -> Actor | None:
        detour = self.detour(detours)
        return detour.actor if detour else None


def broken_bounds(situation: Situation, tried: Forecast) -> list[str]:
    """For each arm of a forecast, the added tasks' bounds that it breaks; empty where it keeps them."""
    paths = tried.paths.swapaxes(0, 1)
    return [situation.broken_along(path, REVIEW_EVERY * TICK) for path in paths]


def policy_forecast(situation: Situation, response: np.ndarray, states: np.ndarray) -> Forecast:
    """The policy's own paths. They only arrive if they are clear, keep to the added tasks, and pass the guard."""
    if situation.without_policy:
        return Forecast(np.full(len(states), np.inf), states[None, :, Q].copy(), np.zeros(len(states)))
    if len(states) == 1 and not situation.world.obstacle_speed:
        own = glance(situation, response, states)
        if own and own.fails:
            return Forecast(np.full(1, np.inf), own.poses[::2, None], np.zeros(1))
    alone = forecast(situation, response, None, states, guarded=False)
    clear = np.isfinite(alone.arrivals) & keeps_clear(situation, alone.paths) & (alone.penalties == 0)
    clear &= [not broken for broken in broken_bounds(situation, alone)]
    alone.arrivals[~clear] = np.inf
    if clear.any():
        alone.arrivals[clear] = forecast(situation, response, None, states[clear]).arrivals
    return alone


def choose(situation: Situation, response: np.ndarray, detours: Detours, state: np.ndarray) -> Choice:
    """What to set off with: the policy, wherever its own path is clear; else the best detour that arrives.

    If none arrives, the choice is the policy after all. The reach is screened first, and may be refused.
    """
    screening = screen(situation, response, state[0, Q].copy())
    if screening.refusal:
        return Choice(None, False, state[:, Q], state[:, Q], screening)
    return replace(reconsider(situation, response, detours, state), screening=screening)


def reconsider(
    situation: Situation,
    response: np.ndarray,
    detours: Detours,
    state: np.ndarray,
    in_use: Detour | None = None,
    see_through: bool = False,
) -> Choice:
    """As ``choose``, for a reach that has been screened. The detour ``in_use`` comes before the others, if it arrives.

    With ``see_through``, it comes before the policy too.
    """
    if in_use and see_through and (attempt := _attempt(situation, response, in_use, state)).adequate:
        return attempt.as_choice(detours, state[:0, Q])
    alone = policy_forecast(situation, response, state)
    policy_path = alone.paths[:, 0]
    if np.isfinite(alone.arrivals[0]):
        return Choice(None, True, policy_path, policy_path)
    if choice := best_detour(situation, response, detours, state, policy_path, in_use):
        return choice

    miss = ""
    if situation.without_policy:
        miss = "no way there has been learned"
    elif situation.task.exact:
        guarded = forecast(situation, response, None, state)
        if np.isinf(guarded.arrivals[0]):
            miss = f"in the model the arm ends {describe_stop(situation, guarded.paths[-1, 0])}"
    return Choice(None, False, policy_path, policy_path, miss=miss)


def best_detour(
    situation: Situation,
    response: np.ndarray,
    detours: Detours,
    state: np.ndarray,
    policy_path: np.ndarray,
    in_use: Detour | None = None,
) -> Choice | None:
    """The one ``in_use`` if it will do, or else the quickest; None if none gets there at all."""
    serving = [detour for detour in detours if detour.serves(situation)]
    arriving = []
    for detour in sorted(serving, key=lambda detour: detour is not in_use):
        attempt = _attempt(situation, response, detour, state)
        if detour is in_use and attempt.adequate:
            return attempt.as_choice(detours, policy_path)
        if np.isfinite(attempt.forecast.arrivals[0]):
            arriving.append(attempt)
    best = min(arriving, key=lambda attempt: (not attempt.adequate, attempt.forecast.scores[0]), default=None)
    return best.as_choice(detours, policy_path) if best else None


@dataclass(frozen=True, eq=False)
class _Attempt:
    detour: Detour
    forecast: Forecast
    # One that crawls, or does not see to the added tasks, is better than nothing, but no reason not to learn.
    adequate: bool

    def as_choice(self, detours: Detours, policy_path: np.ndarray) -> Choice:
        return Choice(detours.index(self.detour), self.adequate, self.forecast.paths[:, 0], policy_path)


def _attempt(situation: Situation, response: np.ndarray, detour: Detour, state: np.ndarray) -> _Attempt:
    tried = forecast(situation, response, detour.actor, state, patience=max(LONGEST_REACH, detour.duration + 3))
    in_time = bool(tried.arrivals[0] <= patience_for(detour.duration / situation.pace))
    adequate = in_time and detour.suits(situation) and not broken_bounds(situation, tried)[0]
    if isinstance(detour.actor, JointPath) and not state[0, SENT].any():
        adequate = adequate and leads_from(situation, detour.actor, state[0, Q])
    return _Attempt(detour, tried, adequate)


def carry_on(
    situation: Situation, response: np.ndarray, detours: Detours, state: np.ndarray, in_use: Detour | None
) -> Choice:
    """What is driving, be it the detour ``in_use`` or the policy, so long as it arrives at all; else the best."""
    tried = forecast(situation, response, in_use.actor if in_use else None, state)
    if np.isinf(tried.arrivals[0]):
        return reconsider(situation, response, detours, state, in_use)
    alone = policy_forecast(situation, response, state)
    return Choice(detours.index(in_use) if in_use else None, True, tried.paths[:, 0], alone.paths[:, 0])
