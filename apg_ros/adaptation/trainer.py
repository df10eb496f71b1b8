"""Decides what to learn and when to stop: detours are trained and tested in the model until every start has one."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from apg_ros.adaptation.candidate import Candidate, evaluate, improve
from apg_ros.adaptation.choice import broken_bounds, policy_forecast
from apg_ros.adaptation.detours import Detour, Detours
from apg_ros.adaptation.path_search import PathSearch
from apg_ros.adaptation.problem import ReachProblem
from apg_ros.adaptation.route import Route, find_routes
from apg_ros.adaptation.straight import leads_from
from apg_ros.adaptation.updates import Updates, blank_actor
from apg_ros.adaptation.warm_start import warm_start
from apg_ros.arm.geometry import is_clear
from apg_ros.arm.kinematics import POSITION
from apg_ros.arm.robot import TICK
from apg_ros.dynamics.response import at_rest
from apg_ros.reach.assessment import describe_stop
from apg_ros.reach.forecast import LONGEST_REACH, REVIEW_EVERY, forecast
from apg_ros.reach.joint_path import JointPath
from apg_ros.reach.nominal import Actor
from apg_ros.reach.refusal import Screening, screen
from apg_ros.reach.room import lack_of_room
from apg_ros.reach.situation import Situation

TEST_STARTS = 24
TRAINING_STARTS = 200
LEAST_SPREAD = 0.08  # rad trained around even a known start, so that the detour serves the next visit too
HOPELESS = 30  # searches in a row that find no route at all
PATH_SEARCHES = 5  # in a row that may gain nothing; each is longer than the last
NEARLY_ALL = 0.9  # share of the tests that must pass
FRUITLESS = 4  # attempts in a row that gain nothing, after which the other tests are given up
CLOSING = 0.5  # s after an arrival in which the last millimetres are made
BLIND_DURATION = 4.0  # s rolled out when there is no route to go by


@dataclass
class Training:
    """What has come of learning so far."""

    detours: Detours = ()  # the new ones
    actor: Actor | None = None  # what arrives from the start itself; None for the policy alone
    passed: float = 0.0  # share of the test starts from which the arm arrives, in the model
    trouble: str = ""  # why it does not arrive from the start itself; empty if it does
    refused: bool = False  # whether that was found before any learning, which could not mend it
    shortfall: str = ""  # set if it does, but from too few of the other starts
    doubt: str = ""  # set if the policy would miss the goal even with nothing in its way
    lap: float = np.inf  # s after which a repeating policy's motion repeats
    curve: list[tuple[float, float]] = field(default_factory=list)  # each update's cost and critic loss


def train(
    situation: Situation,
    response: np.ndarray,
    known: Detours,
    start: np.ndarray,
    spread: float,
    random: np.random.Generator,
    carry_on: Callable[[Training], bool] = lambda training: True,
    screening: Screening | None = None,
) -> Training:
    """Learn detours for the starts within ``spread`` rad of ``start`` that neither the policy nor ``known`` serves.

    ``carry_on`` hears of each attempt, and can end the training. The reach is screened first, unless it has been.
    """
    screening = screening or screen(situation, response, start)
    if screening.refusal:
        return Training(trouble=screening.refusal, refused=True)
    trainer = _Trainer(situation, response, start, spread, random)
    for detour in known:
        if detour.serves(situation) and detour.suits(situation) and trainer.failing.any():
            trainer.try_known(detour)
    training = trainer.training
    if screening.doubt:
        training.doubt = f"{screening.doubt}; try it with 'apg check-policy'"

    fruitless = 0
    while True:
        training.passed = 1 - int(np.count_nonzero(trainer.failing)) / len(trainer.failing)
        nearly_all = not trainer.failing[0] and training.passed >= NEARLY_ALL
        enough = training.passed == 1 or (nearly_all and fruitless >= FRUITLESS)
        spent = len(training.curve) >= situation.settings.learner.budget or trainer.empty_searches >= HOPELESS
        spent = spent or (situation.by_path and fruitless >= PATH_SEARCHES)
        if not carry_on(training) or enough or spent or not situation.settings.may_learn:
            break
        if situation.by_path:
            gained = trainer.attempt_path(effort=1 + fruitless)
        else:
            gained = trainer.attempt_network(exploration=min(1 + 0.25 * fruitless, 2.5))
        fruitless = 0 if gained else fruitless + 1

    if trainer.failing[0]:
        training.trouble = "; ".join(filter(None, [trainer.why_failing(0), training.doubt]))
    elif training.passed < NEARLY_ALL:
        first_failing = int(np.flatnonzero(trainer.failing)[0])
        training.shortfall = (
            f"in the model, the arm arrives from only {training.passed:.0%} of the starts within start_spread "
            f"({spread:g} rad); from one of the others, {trainer.why_failing(first_failing)}"
        )
    if not training.detours and training.trouble and trainer.nearest_miss:
        training.detours = (_as_detour(situation, trainer.nearest_miss),)
    return training


def train_along(
    situation: Situation,
    response: np.ndarray,
    path: JointPath,
    random: np.random.Generator,
    carry_on: Callable[[Training], bool],
) -> Training:
    """One network, whose warm start is the motion along a path that is known to arrive."""
    start = path.poses[0]
    followed = forecast(situation, response, path, at_rest(start[None]))
    if np.isinf(followed.arrivals[0]):
        return Training(passed=1.0)
    times = REVIEW_EVERY * TICK * np.arange(len(followed.paths))
    route = Route.through(followed.paths[:, 0], times, followed.arrivals[0] + CLOSING)
    starts = np.vstack([start, _starts_near(situation, start, 0.0, TRAINING_STARTS, 0.7, random)])
    problem = ReachProblem(situation, response)
    updates = Updates(problem, warm_start(problem, route, starts, random), route.duration, random)
    if not carry_on(Training(passed=1.0)):
        return Training(passed=1.0)
    best = improve(updates, starts, start[None], True, situation.settings.learner.updates)
    detours = () if best.failures.any() else (_as_detour(situation, best),)
    return Training(detours, best.actor, passed=1.0, curve=updates.curve)


def _starts_near(
    situation: Situation, centre: np.ndarray, spread: float, count: int, lean: float, random: np.random.Generator
) -> np.ndarray:
    """Up to ``count`` that are clear. A ``lean`` under 1 favours the edges of the range."""
    world = situation.world
    offsets = random.uniform(-1, 1, (4 * count, len(centre)))
    poses = centre + max(spread, LEAST_SPREAD) * np.sign(offsets) * np.abs(offsets) ** lean
    poses = poses.clip(-world.limits[POSITION], world.limits[POSITION])
    return poses[is_clear(world, poses, situation.settings.guard.margin)][:count]


def _as_detour(situation: Situation, candidate: Candidate) -> Detour:
    arrivals = candidate.arrivals[~candidate.failures]
    duration = float(np.median(arrivals)) * situation.pace if len(arrivals) else LONGEST_REACH
    return Detour(situation.task.position, candidate.actor, duration, situation.settings.task.signature)


class _Trainer:
    """Test 0 is the start itself. ``failing`` marks the tests from which nothing arrives yet."""

    def __init__(
        self, situation: Situation, response: np.ndarray, start: np.ndarray, spread: float, random: np.random.Generator
    ) -> None:
        self.situation = situation
        self.response = response
        self.random = random
        # Starts lean towards the edges of their range, which is where a detour fails first.
        others = TEST_STARTS - 1 if spread else 0
        self.tests = np.vstack([start, _starts_near(situation, start, spread, others, 0.5, random)])
        self.training_starts = np.vstack([start, _starts_near(situation, start, spread, TRAINING_STARTS, 0.7, random)])
        # A slow policy is tried from the start alone. The other starts then get a detour, needed or not.
        tried = self.tests[:1] if situation.policy.slow else self.tests
        alone = policy_forecast(situation, response, at_rest(tried))
        self.failing = np.ones(len(self.tests), bool)
        self.failing[: len(tried)] = np.isinf(alone.arrivals)
        self.policy_ends = alone.paths[-1]
        self.training = Training()
        self.empty_searches = 0  # in a row
        self.nearest_miss: Candidate | None = None
        self.tightness = ""  # set once it is known that no route can end near enough to the goal

    def try_known(self, detour: Detour) -> None:
        if isinstance(detour.actor, JointPath) and not leads_from(self.situation, detour.actor, self.tests[0]):
            return
        duration = detour.duration / self.situation.pace
        candidate = evaluate(self.situation, self.response, detour.actor, self.tests[self.failing], duration)
        self.credit(candidate)

    def credit(self, candidate: Candidate) -> None:
        """Tick off the failing starts from which ``candidate`` arrives."""
        if self.failing[0] and not candidate.failures[0]:
            self.training.actor = candidate.actor
        self.failing[self.failing] = candidate.failures

    def why_failing(self, test: int) -> str:
        """How the best attempt so far, or else the policy, falls short from one of the test starts."""
        situation = self.situation
        reasons = []
        actors = [self.nearest_miss.actor, None] if self.nearest_miss else [None]
        for actor in actors:
            tried = forecast(situation, self.response, actor, at_rest(self.tests[test][None]))
            broken = broken_bounds(situation, tried)[0]
            end = tried.paths[-1, 0]
            if broken and np.isfinite(tried.arrivals[0]):
                return f"no way was found that keeps to the added tasks: at best, {broken}"
            reasons.append((situation.distance(end[None])[0], describe_stop(situation, end)))
        tight = f"; {self.tightness}" if self.tightness else ""
        _, nearest_stop = min(reasons)
        return f"no way through was found: the best attempt ends {nearest_stop}{tight}"

    def attempt_path(self, effort: int) -> bool:
        """Try for one more detour that is a path. Returns whether any start was gained."""
        # A job goes on from where this ends, so at first every start is led to one posture.
        main = self.training.actor
        ends = main.poses[-1:] if isinstance(main, JointPath) and effort < 3 else None
        if ends is None and effort == 1 and self._policy_ends_well():
            ends = self.policy_ends[:1]
        start = self.tests[self._next_test()]
        way = PathSearch(self.situation, self.response, at_rest(start[None]), self.random, ends).best(effort)
        tests = self.tests[self.failing]
        return bool(way and self._keep(evaluate(self.situation, self.response, way.path, tests, way.arrival)))

    def _policy_ends_well(self) -> bool:
        """Whether a path may end just as the policy would have, which keeps the posture that it chose."""
        end = self.policy_ends[:1]
        return bool(
            self.situation.at_goal(end)[0]
            and is_clear(self.situation.world, end, self.situation.settings.cost.margin)[0]
        )

    def attempt_network(self, exploration: float) -> bool:
        """Likewise for one that is a network, trained by Adaptive Policy Gradient."""
        situation = self.situation
        random = self.random
        settings = self.situation.settings.learner
        test = self._next_test()
        starts = self._starts_for(test)
        routes = self._search(test, exploration)

        problem = ReachProblem(situation, self.response)
        if routes:
            route = routes[0 if exploration == 1 else random.integers(min(len(routes), 3))]
            updates = Updates(problem, warm_start(problem, route, starts, random), route.duration, random)
        elif self.empty_searches in (0, HOPELESS):  # there will be no route, so start from the policy itself
            updates = Updates(problem, blank_actor(starts[0], random), BLIND_DURATION, random)
        else:
            return False

        hopeless = self.empty_searches > 0  # then it gets only one round
        budget = settings.updates if hopeless else settings.budget - len(self.training.curve)
        best = improve(updates, starts, self.tests[self.failing], bool(routes), budget)
        self.training.curve += updates.curve
        return self._keep(best)

    def _next_test(self) -> int:
        return 0 if self.failing[0] else int(self.random.choice(np.flatnonzero(self.failing)))

    def _keep(self, best: Candidate) -> bool:
        """Make a detour of ``best``, if it arrives from any of the failing starts. Returns whether it does."""
        if self.nearest_miss is None or best.miss < self.nearest_miss.miss:
            self.nearest_miss = best
        if best.failures.all():
            return False
        self.credit(best)
        self.training.detours += (_as_detour(self.situation, best),)
        return True

    def _starts_for(self, test: int) -> np.ndarray:
        """Where to train: over the whole range for the start itself, and close by for a corner of that range."""
        if test == 0:
            return self.training_starts
        nearby = self.tests[test] + 0.4 * (self.training_starts - self.training_starts[0])
        return np.vstack([self.tests[test], nearby[is_clear(self.situation.world, nearby, 0.0)]])

    def _search(self, test: int, exploration: float) -> list[Route]:
        """Routes from one of the test starts. Keeps count of the searches that find none."""
        settings = self.situation.settings
        start = self.tests[test]
        policy_end = self.policy_ends[test]
        routes = find_routes(self.situation, start, policy_end, exploration, self.random)
        if routes or not settings.learner.routes:
            self.empty_searches = 0
            return routes
        self.empty_searches += 1
        if self.empty_searches == 2:  # one empty search is common; more are futile if a route could not end anywhere
            self.tightness = lack_of_room(self.situation, start, policy_end, settings.reach.tolerance / 2)
            if self.tightness:
                self.empty_searches = HOPELESS
        return []
