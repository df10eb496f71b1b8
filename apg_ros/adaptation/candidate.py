"""Trains one detour until it passes its tests in the model, and keeps the best that it has been."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from apg_ros.adaptation.choice import broken_bounds
from apg_ros.adaptation.updates import Updates
from apg_ros.dynamics.response import at_rest
from apg_ros.reach.forecast import LONGEST_REACH, forecast, patience_for
from apg_ros.reach.nominal import Actor
from apg_ros.reach.situation import Situation


class Schedule(NamedTuple):
    """Of the rounds of updates, each of which ends with a test."""

    rounds: int
    length: int  # in ``learner.updates``
    rate_scale: float  # on the learning rate,
    decay: float  # and on that in each later round


SHORT = Schedule(3, 1, 1.0, 0.6)  # for a first guess that follows a route
CAREFUL = Schedule(1, 1, 0.3, 1.0)  # and keeps to the built-in tasks, whose costs are steep
LONG = Schedule(8, 4, 3.0, 0.8)  # with no route, or a cost that routes know little of, there is much further to go
MOSTLY = 0.5  # share of the tests that must fail for a long training to follow a careful one
PROGRESS = 0.03  # share of the score that a long round must gain for another to follow
MOST_STALE = 2  # rounds in a row that may gain nothing
HARD_SHARE = 0.3  # the weight that failed tests get as new starts, beside that of all the others


@dataclass(frozen=True, eq=False)
class Candidate:
    actor: Actor
    arrivals: np.ndarray  # s from each test start; infinite where it does not arrive
    broken: np.ndarray  # from which of them it breaks an added task's bound
    score: float  # lower is better: arrival and the added tasks' penalty or, if it never arrives, the miss
    miss: float  # m from the goal at the end, on average
    penalised: bool  # whether the added tasks cost anything

    @property
    def failures(self) -> np.ndarray:
        return np.isinf(self.arrivals) | self.broken

    @property
    def rank(self) -> tuple[int, int, float]:
        """Lower is better."""
        return int(np.count_nonzero(self.failures)), int(np.count_nonzero(np.isinf(self.arrivals))), self.score


def evaluate(situation: Situation, response: np.ndarray, actor: Actor, tests: np.ndarray, duration: float) -> Candidate:
    """Test ``actor`` from the poses ``tests``, under the guard, on a reach that should take about ``duration`` s."""
    tried = forecast(situation, response, actor, at_rest(tests), patience=patience_for(duration) * situation.pace)
    arrived = np.isfinite(tried.arrivals)
    broken = np.array([bool(bound) for bound in broken_bounds(situation, tried)])
    miss = float(situation.distance(tried.paths[-1]).mean())
    score = float(tried.scores[arrived].mean()) if arrived.any() else miss
    return Candidate(actor, tried.arrivals, broken, score, miss, bool(tried.penalties.any()))


def improve(updates: Updates, starts: np.ndarray, tests: np.ndarray, routed: bool, budget: int) -> Candidate:
    """Train from ``starts`` for at most about ``budget`` updates. ``routed``: the actor already follows a route."""
    situation = updates.problem.situation
    task = situation.settings.task
    if not routed or task.has_custom:
        return _train(updates, starts, tests, LONG, budget)

    first_guess = updates.learner.actor.copy()
    best = _train(updates, starts, tests, CAREFUL if task.active else SHORT, budget)
    if best.failures.any():
        # Training makes an actor hurry, and in a tight place or a slow zone the slower first guess may do better.
        slower = evaluate(situation, updates.problem.response, first_guess, tests, updates.duration)
        best = min(best, slower, key=lambda candidate: candidate.rank)
    if task.active and best.failures.mean() > MOSTLY and len(updates.curve) < budget:
        best = min(best, _train(updates, starts, tests, LONG, budget), key=lambda candidate: candidate.rank)
    return best


def _train(updates: Updates, starts: np.ndarray, tests: np.ndarray, schedule: Schedule, budget: int) -> Candidate:
    situation = updates.problem.situation
    actor = updates.learner.actor
    weights = np.ones(len(starts))
    long = schedule is LONG
    best: Candidate | None = None
    stale = 0  # rounds in a row that gained nothing

    for number in range(schedule.rounds):
        updates.run(starts, weights, schedule.length, schedule.rate_scale * schedule.decay**number)
        latest = evaluate(situation, updates.problem.response, actor.copy(), tests, updates.duration)
        stale = 0 if best is None or _gains(latest, best) else stale + 1
        if best is None or latest.rank < best.rank:
            best = latest

        may_gain = long and best.penalised and not stale
        if not (best.failures.any() or may_gain):
            break
        if len(updates.curve) >= budget or (latest.failures.all() and not long) or stale > MOST_STALE:
            break
        updates.duration = min(_longer(updates.duration, latest), LONGEST_REACH / situation.pace)
        hard = tests[latest.failures]
        if len(hard):
            starts = np.vstack([starts, hard])
            weights = np.r_[weights, np.full(len(hard), HARD_SHARE * weights.sum() / len(hard))]

    assert best is not None
    return best


def _gains(latest: Candidate, best: Candidate) -> bool:
    *failures, score = best.rank
    return latest.rank < (*failures, (1 - PROGRESS) * score)


def _longer(duration: float, latest: Candidate) -> float:
    """How long the next rollouts must be, s: an added task may call for a slower reach than the route's."""
    arrivals = latest.arrivals[np.isfinite(latest.arrivals)]
    slowest = arrivals.max() if len(arrivals) else 1.3 * duration
    return max(duration, 1.15 * slowest)
