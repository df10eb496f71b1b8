"""Trains one detour until it passes its tests in the model, and keeps the best that it has been."""

from dataclasses import dataclass

import numpy as np

from apg_ros.adaptation.updates import Updates
from apg_ros.dynamics.response import at_rest
from apg_ros.learning.network import Network
from apg_ros.reach.forecast import LONGEST_REACH, forecast, patience_for
from apg_ros.reach.situation import Situation

ROUNDS = 3  # of updates and tests, for a first guess that follows a route
# With no route to start from, or with tasks that routes know nothing of, there is much further to go.
LONG_ROUNDS, LONG_ROUND, LONG_RATE_SCALE = (
    8,
    4,
    3.0,
)  # how many, their length in rounds, and their learning rate's factor
PROGRESS = 0.03  # share of the score that a long round must gain for another to follow


@dataclass(frozen=True, eq=False)
class Candidate:
    actor: Network
    arrivals: np.ndarray  # s from each test start; infinite where it fails
    score: float  # lower is better: arrival and the added tasks' burden or, if it never arrives, the miss
    miss: float  # m from the goal at the end, on average
    penalised: bool  # whether the added tasks cost anything

    @property
    def failures(self) -> np.ndarray:
        return np.isinf(self.arrivals)

    @property
    def rank(self) -> tuple[int, float]:
        return int(self.failures.sum()), self.score


def evaluate(
    situation: Situation, response: np.ndarray, actor: Network, tests: np.ndarray, duration: float
) -> Candidate:
    """Test ``actor`` from the poses ``tests``, under the guard, on a reach that should take about ``duration`` s."""
    tried = forecast(situation, response, actor, at_rest(tests), patience=patience_for(duration) * situation.pace)
    arrived, miss = np.isfinite(tried.arrivals), float(situation.distance(tried.paths[-1]).mean())
    score = float(tried.scores[arrived].mean()) if arrived.any() else miss
    return Candidate(actor.copy(), tried.arrivals, score, miss, bool(tried.penalties.any()))


def improve(updates: Updates, starts: np.ndarray, tests: np.ndarray, routed: bool, budget: int) -> Candidate:
    """Rehearse from ``starts`` for at most about ``budget`` updates. ``routed``: the actor already follows a route."""
    problem, actor = updates.problem, updates.learner.actor
    situation, first_guess, weights = problem.situation, actor.copy(), np.ones(len(starts))
    long, best, stale = not routed or situation.settings.task.active, None, 0
    for number in range(LONG_ROUNDS if long else ROUNDS):
        updates.run(starts, weights, *((LONG_ROUND, LONG_RATE_SCALE * 0.8**number) if long else (1, 0.6**number)))
        latest = evaluate(situation, problem.response, actor, tests, updates.duration)
        gained = best is None or latest.rank < (best.rank[0], (1 - PROGRESS) * best.score)
        best, stale = min(best or latest, latest, key=lambda each: each.rank), 0 if gained else stale + 1
        if not best.failures.any() and (not best.penalised or stale):
            return best
        if len(updates.curve) >= budget or (latest.failures.all() and not long) or stale > 2:
            break
        # A task may call for a slower reach than the route's, and rehearsal must last until it ends.
        slowest = (
            latest.arrivals[~latest.failures].max(initial=0) if not latest.failures.all() else 1.3 * updates.duration
        )
        updates.duration = min(max(updates.duration, 1.15 * slowest), LONGEST_REACH / situation.pace)
        if len(hard := tests[latest.failures]):
            starts, weights = (
                np.vstack([starts, hard]),
                np.r_[weights, np.full(len(hard), 0.3 * weights.sum() / len(hard))],
            )
    assert best is not None
    if routed and best.failures.any() and not situation.settings.task.active:
        # Rehearsal hurries, and in a tight place the slower first guess may do better.
        slower = evaluate(situation, problem.response, first_guess, tests, updates.duration)
        best = min(best, slower, key=lambda each: each.rank)
    return best
