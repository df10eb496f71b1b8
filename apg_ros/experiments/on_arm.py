"""Learning from real episodes under the guard: the loop that Algorithm 1 and SAC share."""

from collections.abc import Callable, Iterator
from math import inf
from typing import Protocol

import numpy as np

from apg_ros.arm.geometry import clearance
from apg_ros.dynamics.macro_step import ramp_towards
from apg_ros.experiments.assignment import Assignment
from apg_ros.files.motion import Motion
from apg_ros.reach.assessment import assess
from apg_ros.reach.nominal import NominalController, proposals
from apg_ros.reach.situation import Situation
from apg_ros.runtime.lockstep import MOST_EPISODES, reach, without_learning
from apg_ros.runtime.stepped import SteppedLoop

# What to add to the policy's command, rad/s, for one row of a macro step's state and that command.
Residual = Callable[[Situation, np.ndarray], np.ndarray]

EXPLORING = 7.0  # s: the longest episode with noise
SKILL_EPISODE = 22.0  # s of any episode of a skill, which is over a lap
TEST_EVERY = 10  # episodes; also after any that arrives
PASSES = 4  # tests in a row that end the learning
START_GAP = 0.02  # m


class ResidualLearner[Snapshot: Residual](Protocol):
    repeat: int  # ticks that each residual is held for

    def begin(self, response: np.ndarray) -> None:
        """An episode begins, and this is the model of the arm."""

    def explore(self, situation: Situation, inputs: np.ndarray) -> np.ndarray:
        """Learn from the step that led here, and give a ``Residual`` with noise."""

    def snapshot(self) -> Snapshot:
        """The present residual without noise, which further learning leaves alone."""


class ResidualController(NominalController):
    """The policy, with any residual in place of the product's network. Each is for one reach."""

    def __init__(self, residual: Residual, repeat: int) -> None:
        super().__init__(None)
        self._residual = residual
        self._repeat = repeat
        self._ticks = 0
        self._held = np.empty(0)

    def command(self, situation: Situation, response: np.ndarray, states: np.ndarray, ahead: np.ndarray) -> np.ndarray:
        proposed = proposals(situation, ahead) if situation.policy.rehearsable else self.policy_alone(situation, states)
        if self._ticks % self._repeat == 0:
            self._held = self._residual(situation, np.hstack([ahead, proposed]))
        self._ticks += 1
        return ramp_towards(response, situation.world.limits, ahead, proposed + self._held)


class Practice[Learned: Residual]:
    """A learner on the arm. The model of the arm learns from as many episodes as it may in ``apg adapt``."""

    def __init__(self, assignment: Assignment, learner: ResidualLearner[Learned]) -> None:
        self._assignment = assignment
        self._learner = learner
        self._random = np.random.default_rng([assignment.seed, 1])
        self.loop = SteppedLoop(assignment.situation.policy, assignment.situation.settings)
        self._lap = SKILL_EPISODE if assignment.situation.task.endless else inf

    def explore(self) -> Motion:
        """One episode with noise, and the updates that go with it."""
        self._learner.begin(self.loop.controller.monitor.response)
        return self._episode(self._learner.explore, self._lap if self._lap < inf else EXPLORING)

    def until_passed(self) -> Learned:
        """Explore and test until the tests pass or the budget is spent. Returns the residual that tested best."""
        assignment = self._assignment
        learner = self._learner
        best = learner.snapshot()
        most = 0
        for count, motion in enumerate(self._while_budget_lasts(self.explore), 1):
            if count % TEST_EVERY and not assess(assignment.situation, motion).solved:
                continue
            candidate = learner.snapshot()
            passes = self._passes(candidate)
            if passes >= most:
                best = candidate
                most = passes
            if passes == PASSES:
                break
        return best if most else learner.snapshot()

    def _passes(self, residual: Residual) -> int:
        passes = 0
        for motion in self._while_budget_lasts(lambda: self._episode(residual, self._lap)):
            if not assess(self._assignment.situation, motion).solved:
                break
            passes += 1
            if passes == PASSES:
                break
        return passes

    def _while_budget_lasts(self, move: Callable[[], Motion]) -> Iterator[Motion]:
        while len(self._assignment.episodes) < self._assignment.budget:
            yield move()

    def _episode(self, residual: Residual, duration: float) -> Motion:
        assignment = self._assignment
        starts = assignment.start + assignment.spread * self._random.uniform(-1, 1, (20, len(assignment.start)))
        clear = starts[clearance(assignment.situation.world, starts, START_GAP)[1] < 0]
        start = clear[0] if len(clear) else assignment.start
        if len(assignment.episodes) == MOST_EPISODES:
            self.loop.inputs.set_settings(without_learning(assignment.situation.settings))
        nominal = ResidualController(residual, self._learner.repeat)
        reach(assignment.arm, self.loop, assignment.situation, start, assignment.episodes.append, nominal, duration)
        return assignment.episodes[-1]
