"""What has been learned around one policy, and the choice of what to drive with."""

from dataclasses import dataclass

import numpy as np

from apg_ros.learning.network import Network
from apg_ros.reach.forecast import Forecast, forecast, keeps_clear, patience_for
from apg_ros.reach.situation import Situation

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


Adapter = tuple[Detour, ...]  # with none, its output is the black box's


@dataclass(frozen=True, eq=False)
class Choice:
    place: int | None  # of the chosen detour in the adapter; None for the policy alone
    arrives: bool  # in the model, under the guard, with the added tasks seen to
    path: np.ndarray  # (samples, 6) rad, as predicted
    policy_path: np.ndarray  # the same for the policy alone and unguarded

    def actor(self, adapter: Adapter) -> Network | None:
        return None if self.place is None else adapter[self.place].actor


def policy_forecast(situation: Situation, response: np.ndarray, states: np.ndarray) -> Forecast:
    """The policy's own paths. It only counts as arriving where they are clear, break no task, and pass the guard."""
    alone = forecast(situation, response, None, states, guarded=False)
    clear = np.isfinite(alone.arrivals) & keeps_clear(situation, alone.paths) & (alone.burdens == 0)
    alone.arrivals[~clear] = np.inf
    if clear.any():
        alone.arrivals[clear] = forecast(situation, response, None, states[clear]).arrivals
    return alone


def choose(
    situation: Situation,
    response: np.ndarray,
    adapter: Adapter,
    state: np.ndarray,
    in_use: Detour | None = None,
    see_through: bool = False,
) -> Choice:
    """The policy, wherever its own path is clear; else the detour in use, if it arrives; else the best.

    If none arrives, the choice is the policy after all. With ``see_through``, the detour in use comes first.
    """
    alone = policy_forecast(situation, response, state)
    best, chosen, rank = alone, None, (np.inf, np.inf)
    serving = [detour for detour in adapter if detour.serves(situation)]
    if np.isfinite(alone.arrivals[0]):
        serving, rank = [in_use] if in_use and see_through else [], (1.0, -np.inf)
    for detour in sorted(serving, key=lambda detour: detour is not in_use):
        tried = forecast(situation, response, detour.actor, state)
        # One that crawls, or was learned for other tasks, is better than nothing, but no reason not to learn.
        fit = detour.suits(situation) and tried.arrivals[0] <= patience_for(detour.duration / situation.pace)
        standing = float(not fit), tried.scores[0]
        if np.isfinite(tried.arrivals[0]) and standing < rank:
            best, chosen, rank = tried, detour, standing
            if detour is in_use and fit:
                break
    place = adapter.index(chosen) if chosen else None
    arrives = rank[0] == 0 if chosen else np.isfinite(alone.arrivals[0])
    return Choice(place, bool(arrives), best.paths[:, 0], alone.paths[:, 0])
