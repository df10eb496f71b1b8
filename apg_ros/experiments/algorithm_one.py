"""The paper's Algorithm 1 on the arm: real episodes under the guard, with no warm start and no imagined rollouts."""

from dataclasses import dataclass

import numpy as np

from apg_ros.adaptation.problem import ReachProblem
from apg_ros.adaptation.updates import blank_actor, blank_critic
from apg_ros.dynamics.macro_step import TICKS
from apg_ros.dynamics.model import nominal_fit, response_of
from apg_ros.experiments.assignment import Assignment
from apg_ros.learning.apg import finite
from apg_ros.learning.network import Network
from apg_ros.learning.replay import Replay, ReplaySettings
from apg_ros.reach.situation import Situation

REPLAY = ReplaySettings(0.95, actor_rate=2e-5, critic_rate=3e-3, capacity=1000, amended=True)


@dataclass(frozen=True)
class Tuning:
    """The best of those in docs/benchmark.md."""

    replay: ReplaySettings = REPLAY
    deviation: float = 1.0  # (s/rad)²
    noise: float = 0.2  # rad/s
    persistence: float = 0.8  # share of the noise kept from step to step: the slow joints would not follow white noise


@dataclass(frozen=True)
class NetworkResidual:
    actor: Network

    def __call__(self, situation: Situation, inputs: np.ndarray) -> np.ndarray:
        return self.actor(inputs)


class AlgorithmOne:
    """A ``ResidualLearner`` with one update for each macro step, with the product's networks and cost."""

    repeat = TICKS

    def __init__(self, assignment: Assignment, tuning: Tuning) -> None:
        self._tuning = tuning
        self._random = np.random.default_rng(assignment.seed)
        self._problem = ReachProblem(assignment.situation, response_of(nominal_fit(assignment.situation.robot)))
        self._actor = blank_actor(assignment.start, self._random)
        critic = blank_critic(assignment.start, self._random)
        self.replay = Replay(self._problem, self._actor, critic, tuning.replay, self._random, tuning.deviation)
        self._step: tuple[np.ndarray, np.ndarray, np.ndarray] | None = None
        self._noise = np.zeros_like(assignment.start)

    def begin(self, response: np.ndarray) -> None:
        self._problem.response = response
        self._step = None

    def explore(self, situation: Situation, inputs: np.ndarray) -> np.ndarray:
        tuning = self._tuning
        state, proposal = np.split(inputs[0], [-len(self._noise)])
        if self._step:
            self.replay.learn(*self._step, state)
        fresh = self._random.normal(0, tuning.noise * (1 - tuning.persistence**2) ** 0.5, len(proposal))
        self._noise = tuning.persistence * self._noise + fresh
        residual = finite(self._actor(inputs)) + self._noise
        self._step = state, proposal, proposal + residual[0]
        return residual

    def snapshot(self) -> NetworkResidual:
        return NetworkResidual(self._actor.copy())
