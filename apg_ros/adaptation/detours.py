"""What has been learned around one policy, and the choice of what to drive with."""

from dataclasses import dataclass, field, replace

import numpy as np

from apg_ros.arm.robot import TICK
from apg_ros.dynamics.response import Q
from apg_ros.learning.network import Network
from apg_ros.reach.forecast import REVIEW_EVERY, Forecast, forecast, keeps_clear, patience_for
from apg_ros.reach.outcome import describe_stop
from apg_ros.reach.refusal import Screening, screen
from apg_ros.reach.situation import Situation
from apg_ros.reach.task_bounds import broken_along

SAME_GOAL = 0.03  # m


@dataclass(frozen=True, eq=False)
class Detour:
    """A network around the policy, learned for one goal."""

    goal: np.ndarray  # (3,) m
    actor: Network
    duration: float  # s that it took in its tests, brought to the arm's full pace
    tasks: str = ""  # the signature of the added tasks that it was learned with

    def suits(self, situation: Situation) -> bool:
        return self.tasks == situation.settings.task.signature

    def serves(self, situation: Situation) -> bool:
        return bool(np.linalg.norm(self.goal - situation.goal.position) < SAME_GOAL)


Detours = tuple[Detour, ...]  # with none, its output is the black box's


@dataclass(frozen=True, eq=False)
class Choice:
    place: int | None  # of the chosen detour in the adapter; None for the policy alone
    arrives: bool  # in the model, under the guard, with the added tasks seen to
    path: np.ndarray  # (samples, 6) rad, as predicted
    policy_path: np.ndarray  # the same for the policy alone and unguarded
    screening: Screening = field(default_factory=Screening)  # of a reach that is yet to begin
    miss: str = ""  # set if the goal's orientation binds, and even this would not end in it: it must not be driven

    def actor(self, adapter: Detours) -> Network | None:
        return None if self.place is None else adapter[self.place].actor


def broken_bounds(situation: Situation, tried: Forecast) -> list[str]:
    """For each arm of a forecast, the added tasks' bounds that it breaks; empty where it keeps them."""
    return [broken_along(situation, path, REVIEW_EVERY * TICK) for path in tried.paths.swapaxes(0, 1)]


def policy_forecast(situation: Situation, response: np.ndarray, states: np.ndarray) -> Forecast:
    """The policy's own paths. It only counts as arriving where they are clear, break no task, and pass the guard."""
    alone = forecast(situation, response, None, states, guarded=False)
    clear = np.isfinite(alone.arrivals) & keeps_clear(situation, alone.paths) & (alone.penalties == 0)
    clear &= [not broken for broken in broken_bounds(situation, alone)]
    alone.arrivals[~clear] = np.inf
    if clear.any():
        alone.arrivals[clear] = forecast(situation, response, None, states[clear]).arrivals
    return alone


def choose(situation: Situation, response: np.ndarray, adapter: Detours, state: np.ndarray) -> Choice:
    """What to set off with: the policy, wherever its own path is clear; else the best detour that arrives.

    If none arrives, the choice is the policy after all. The reach is vetted first, and may be refused.
    """
    screening = screen(situation, response, state[0, Q].copy())
    if screening.refusal:
        return Choice(None, False, state[:, Q], state[:, Q], screening)
    return replace(reconsider(situation, response, adapter, state), screening=screening)


def reconsider(
    situation: Situation,
    response: np.ndarray,
    adapter: Detours,
    state: np.ndarray,
    in_use: Detour | None = None,
    see_through: bool = False,
) -> Choice:
    """As ``choose``, for a reach that has been vetted. The detour ``in_use`` comes before the others, if it arrives.

    With ``see_through``, it comes before the policy too.
    """
    alone = policy_forecast(situation, response, state)
    best, chosen, rank = alone, None, (np.inf, np.inf)
    serving = [detour for detour in adapter if detour.serves(situation)]
    if np.isfinite(alone.arrivals[0]):
        serving, rank = [in_use] if in_use and see_through else [], (1.0, -np.inf)
    for detour in sorted(serving, key=lambda detour: detour is not in_use):
        tried = forecast(situation, response, detour.actor, state)
        # One that crawls, or does not see to these tasks, is better than nothing, but no reason not to learn.
        fit = detour.suits(situation) and tried.arrivals[0] <= patience_for(detour.duration / situation.pace)
        fit = fit and not broken_bounds(situation, tried)[0]
        standing = float(not fit), tried.scores[0]
        if np.isfinite(tried.arrivals[0]) and standing < rank:
            best, chosen, rank = tried, detour, standing
            if detour is in_use and fit:
                break
    if chosen:
        return Choice(adapter.index(chosen), rank[0] == 0, best.paths[:, 0], alone.paths[:, 0])
    choice = Choice(None, bool(np.isfinite(alone.arrivals[0])), alone.paths[:, 0], alone.paths[:, 0])
    if situation.task.policy_finishes and not choice.arrives:
        guarded = forecast(situation, response, None, state)
        if np.isinf(guarded.arrivals[0]):
            return replace(choice, miss=f"in the model the arm ends {describe_stop(situation, guarded.paths[-1, 0])}")
    return choice


def carry_on(
    situation: Situation, response: np.ndarray, adapter: Detours, state: np.ndarray, in_use: Detour | None
) -> Choice:
    """What is driving, be it the detour ``in_use`` or the policy, so long as it arrives at all; else the best."""
    tried = forecast(situation, response, in_use.actor if in_use else None, state)
    if np.isinf(tried.arrivals[0]):
        return reconsider(situation, response, adapter, state, in_use)
    alone = forecast(situation, response, None, state, guarded=False)
    return Choice(adapter.index(in_use) if in_use else None, True, tried.paths[:, 0], alone.paths[:, 0])


def why_no_help(adapter: Detours, situation: Situation) -> str:
    """Why ``adapter`` did not get the arm to this goal."""
    if not adapter:
        return "the adapter is empty: it holds no learned way to any goal"
    nearest = min(adapter, key=lambda detour: np.linalg.norm(detour.goal - situation.goal.position))
    distance = np.linalg.norm(nearest.goal - situation.goal.position)
    learned = f"was learned for the goal {nearest.goal.round(3).tolist()}, {100 * distance:.1f} cm from this one"
    if not nearest.serves(situation):
        return f"the adapter's nearest way {learned}, and serves only goals within {100 * SAME_GOAL:g} cm"
    if distance > 0.001:
        return f"the adapter's nearest way {learned}, and does not carry over"
    if not any(detour.serves(situation) and detour.suits(situation) for detour in adapter):
        return "the adapter's ways to this goal were learned with other added tasks"
    return (
        "none of the adapter's ways to this goal works from this start, among these obstacles and with these settings"
    )
