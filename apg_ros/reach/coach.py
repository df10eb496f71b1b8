"""Decides what to learn and when to stop: detours are rehearsed and tested in the model until every start has one."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from apg_ros.arm.geometry import TRAVELLING, clearance, distance_to_obstacle
from apg_ros.arm.kinematics import JOINTS, POSITION
from apg_ros.arm.response import at_rest
from apg_ros.arm.robot import gen3_lite
from apg_ros.arm.world import obstacle_names
from apg_ros.learning.network import Network
from apg_ros.reach.adapter import Adapter, Detour, policy_forecast
from apg_ros.reach.drill import Candidate, drill, examine
from apg_ros.reach.forecast import LONGEST_REACH
from apg_ros.reach.rehearsal import Rehearsal, blank_network, imitate
from apg_ros.reach.route import find_routes
from apg_ros.reach.situation import Situation
from apg_ros.reach.stride import SIZE
from apg_ros.reach.task import ReachTask

TEST_STARTS, PRACTICE_STARTS = 24, 200
LEAST_SPREAD = 0.08  # rad practised around even a known start, so that the detour serves the next visit too
HOPELESS = 30  # searches in a row that find no route at all
NEARLY_ALL, FRUITLESS = 0.9, 4  # with this share passing, give up the rest after this many attempts that gain nothing
BLIND_DURATION = 4.0  # s rehearsed when there is no route to go by


@dataclass
class Lesson:
    """What has come of learning so far."""

    detours: Adapter = ()  # the new ones
    actor: Network | None = None  # what arrives from the start itself; None for the policy alone
    passed: float = 0.0  # share of the test starts from which the arm arrives, in the model
    trouble: str = ""  # why it does not arrive from the start itself; empty if it does
    doubt: str = ""  # set if the policy would miss the goal even with nothing in its way
    curve: list[tuple[float, float]] = field(default_factory=list)  # each update's cost and critic loss


def goal_trouble(situation: Situation) -> str:
    """Why no motion could end at the goal, if that is plain; else empty."""
    goal, robot = situation.goal.position, gen3_lite()
    for index, name in enumerate(obstacle_names(situation.obstacles)):
        rows = situation.world.obstacles
        if distance_to_obstacle(rows, index, *goal) < 0 and not rows[index, TRAVELLING:].any():
            return f"the goal {goal.round(3).tolist()} is inside {name}"
    longest = np.linalg.norm(robot.origins[1:, :, 3], axis=1).sum() + np.linalg.norm(robot.tool[:, 3])
    if np.linalg.norm(goal - robot.origins[0, :, 3]) > longest:
        return f"the goal {goal.round(3).tolist()} is out of the arm's reach"
    return ""


def teach(
    situation: Situation,
    response: np.ndarray,
    known: Adapter,
    start: np.ndarray,
    spread: float,
    random: np.random.Generator,
    carry_on: Callable[[Lesson], bool] = lambda lesson: True,
) -> Lesson:
    """Learn detours for the starts within ``spread`` rad of ``start`` that neither the policy nor ``known`` serves.

    ``carry_on`` hears of each attempt, and can end the lesson.
    """
    if trouble := goal_trouble(situation):
        return Lesson(trouble=trouble)
    coach = _Coach(situation, response, start, spread, random)
    for detour in known:
        if detour.serves(situation) and detour.suits(situation) and coach.failing.any():
            duration = detour.duration / situation.pace
            coach.credit(examine(situation, response, detour.actor, coach.tests[coach.failing], duration))
    lesson, fruitless = coach.lesson, 0
    if (miss := situation.distance(coach.policy_ends[:1])[0]) > situation.settings.reach.tolerance:
        lesson.doubt = f"even with no obstacles the policy ends {100 * miss:.0f} cm off; try it with 'apg check-policy'"
    while True:
        lesson.passed = 1 - float(coach.failing.mean())
        lesson.trouble = "; ".join(filter(None, ["no way through was found", lesson.doubt])) if coach.failing[0] else ""
        enough = lesson.passed == 1 or (not lesson.trouble and lesson.passed >= NEARLY_ALL and fruitless >= FRUITLESS)
        spent = len(lesson.curve) >= situation.settings.learner.budget or coach.empty_searches >= HOPELESS
        if not carry_on(lesson) or enough or spent or not situation.settings.may_learn:
            break
        fruitless = 0 if coach.attempt(boldness=min(1 + 0.25 * fruitless, 2.5)) else fruitless + 1
    if not lesson.detours and lesson.trouble and coach.nearest_miss:
        lesson.detours = (coach.detour(coach.nearest_miss),)
    return lesson


class _Coach:
    def __init__(
        self, situation: Situation, response: np.ndarray, start: np.ndarray, spread: float, random: np.random.Generator
    ) -> None:
        self.situation, self.response, self.random, self.spread = situation, response, random, spread
        # Starts lean towards the edges of their range, which is where a detour fails first.
        self.tests = np.vstack([start, self._starts(start, TEST_STARTS - 1, lean=0.5)]) if spread else start[None]
        self.practice = np.vstack([start, self._starts(start, PRACTICE_STARTS, lean=0.7)])
        alone = policy_forecast(situation, response, at_rest(self.tests))
        self.failing, self.policy_ends = np.isinf(alone.arrivals), alone.paths[-1]
        self.lesson, self.empty_searches = Lesson(), 0
        self.nearest_miss: Candidate | None = None

    def _starts(self, centre: np.ndarray, count: int, lean: float) -> np.ndarray:
        world, offsets = self.situation.world, self.random.uniform(-1, 1, (4 * count, JOINTS))
        poses = centre + max(self.spread, LEAST_SPREAD) * np.sign(offsets) * np.abs(offsets) ** lean
        poses = poses.clip(-world.limits[POSITION], world.limits[POSITION])
        return poses[clearance(world, poses, self.situation.settings.guard.margin)[1] < 0][:count]

    def credit(self, candidate: Candidate) -> None:
        """Tick off the failing starts from which ``candidate`` arrives."""
        if self.failing[0] and not candidate.failures[0]:
            self.lesson.actor = candidate.actor
        self.failing[self.failing] = candidate.failures

    def detour(self, candidate: Candidate) -> Detour:
        situation, arrivals = self.situation, candidate.arrivals[~candidate.failures]
        duration = float(np.median(arrivals)) * situation.pace if len(arrivals) else LONGEST_REACH
        return Detour(situation.goal.position, candidate.actor, duration, situation.settings.task.signature)

    def attempt(self, boldness: float) -> bool:
        """Try for one more detour. Returns whether any start was gained."""
        situation, random, settings = self.situation, self.random, self.situation.settings.learner
        origin, starts = 0 if self.failing[0] else random.choice(np.flatnonzero(self.failing)), self.practice
        if origin:  # a corner of the range: practise there alone
            starts = self.tests[origin] + 0.4 * (self.practice - self.practice[0])
            starts = np.vstack([self.tests[origin], starts[clearance(situation.world, starts, 0.0)[1] < 0]])
        task = ReachTask(situation, self.response)
        routes = find_routes(situation, self.tests[origin], self.policy_ends[origin], boldness, random)
        self.empty_searches = 0 if routes or not settings.routes else self.empty_searches + 1
        if routes:
            route = routes[0 if boldness == 1 else random.integers(min(len(routes), 3))]
            rehearsal = Rehearsal(task, imitate(task, route, starts, random), route.duration, random)
        elif self.empty_searches in (0, HOPELESS):  # there will be no route, so start from the policy itself
            rehearsal = Rehearsal(task, blank_network(starts[0], SIZE + JOINTS, JOINTS, random), BLIND_DURATION, random)
        else:
            return False
        budget = settings.updates if self.empty_searches else settings.budget - len(self.lesson.curve)
        best = drill(rehearsal, starts, self.tests[self.failing], bool(routes), budget)
        self.lesson.curve += rehearsal.curve
        self.nearest_miss = min(self.nearest_miss or best, best, key=lambda candidate: candidate.miss)
        if best.failures.all():
            return False
        self.credit(best)
        self.lesson.detours += (self.detour(best),)
        return True
