"""Trains one detour until it passes its tests in the model, and keeps the best that it has been."""

from dataclasses import dataclass

import numpy as np

from apg_ros.adaptation.updates import Updates
from apg_ros.dynamics.response import at_rest
from apg_ros.reach.forecast import LONGEST_REACH, forecast, patience_for
from apg_ros.reach.nominal import Actor
from apg_ros.reach.situation import Situation

ROUNDS = 3  # of updates and tests, for a first guess that follows a route
# With no route to start from, or with added tasks that routes know nothing of, there is much further to go.
LONG_ROUNDS = 8
LONG_ROUND_LENGTH = 4  # in ordinary rounds
LONG_RATE_SCALE = 3.0  # on the learning rate
PROGRESS = 0.03  # share of the score that a long round must gain for another to follow
MOST_STALE = 2  # rounds in a row that may gain nothing
HARD_SHARE = 0.3  # the weight that failed tests get as new starts, beside that of all the others


@dataclass(frozen=True, eq=False)
class Candidate:
    actor: Actor
    arrivals: np.ndarray  # s from each test start; infinite where it fails
    score: float  # lower is better: arrival and the added tasks' penalty or, if it never arrives, the miss
    miss: float  # m from the goal at the end, on average
    penalised: bool  # whether the added tasks cost anything

    @property
    def failures(self) -> np.ndarray:
        return np.isinf(self.arrivals)

    @property
    def rank(self) -> tuple[int, float]:
        """Lower is better."""
        return int(np.count_nonzero(self.failures)), self.score


def evaluate(situation: Situation, response: np.ndarray, actor: Actor, tests: np.ndarray, duration: float) -> Candidate:
    """Test ``actor`` from the poses ``tests``, under the guard, on a reach that should take about ``duration`` s."""
    tried = forecast(situation, response, actor, at_rest(tests), patience=patience_for(duration) * situation.pace)
    arrived = np.isfinite(tried.arrivals)
    miss = float(situation.distance(tried.paths[-1]).mean())
    score = float(tried.scores[arrived].mean()) if arrived.any() else miss
    return Candidate(actor, tried.arrivals, score, miss, bool(tried.penalties.any()))


def improve(updates: Updates, starts: np.ndarray, tests: np.ndarray, routed: bool, budget: int) -> Candidate:
    """Train from ``starts`` for at most about ``budget`` updates. ``routed``: the actor already follows a route."""
    situation = updates.problem.situation
    response = updates.problem.response
    actor = updates.learner.actor
    first_guess = actor.copy()
    weights = np.ones(len(starts))
    long = not routed or situation.settings.task.active
    best: Candidate | None = None
    stale = 0  # rounds in a row that gained nothing

    for number in range(LONG_ROUNDS if long else ROUNDS):
        if long:
            updates.run(starts, weights, rounds=LONG_ROUND_LENGTH, rate_scale=LONG_RATE_SCALE * 0.8**number)
        else:
            updates.run(starts, weights, rounds=1, rate_scale=0.6**number)
        latest = evaluate(situation, response, actor.copy(), tests, updates.duration)
        stale = 0 if best is None or _gains(latest, best) else stale + 1
        if best is None or latest.rank < best.rank:
            best = latest

        if not best.failures.any() and (not best.penalised or stale > 0):
            return best
        if len(updates.curve) >= budget or (latest.failures.all() and not long) or stale > MOST_STALE:
            break
        updates.duration = min(_longer(updates.duration, latest), LONGEST_REACH / situation.pace)
        hard = tests[latest.failures]
        if len(hard):
            starts = np.vstack([starts, hard])
            weights = np.r_[weights, np.full(len(hard), HARD_SHARE * weights.sum() / len(hard))]

    assert best is not None
    if routed and best.failures.any() and not situation.settings.task.active:
        # Training makes an actor hurry, and in a tight place the slower first guess may do better.
        slower = evaluate(situation, response, first_guess, tests, updates.duration)
        if slower.rank < best.rank:
            return slower
    return best


def _gains(latest: Candidate, best: Candidate) -> bool:
    failures, score = best.rank
    return latest.rank < (failures, (1 - PROGRESS) * score)


def _longer(duration: float, latest: Candidate) -> float:
    """How long the next rollouts must be, s: an added task may call for a slower reach than the route's."""
    slowest = 1.3 * duration if latest.failures.all() else latest.arrivals[~latest.failures].max()
    return max(duration, 1.15 * slowest)
