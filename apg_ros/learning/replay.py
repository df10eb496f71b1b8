"""The paper's Algorithm 1 as printed: a replay buffer, and one update after every real step."""

from dataclasses import dataclass

import numpy as np

from apg_ros.learning.apg import Learner, Problem, Window, adapted
from apg_ros.learning.network import Adam, Descent, Network


@dataclass(frozen=True)
class ReplaySettings:
    """What the paper leaves to its appendix."""

    discount: float  # γ
    actor_rate: float  # αᶿ
    critic_rate: float  # αʷ; the paper wants it above the actor's
    batch: int = 64  # N
    capacity: int = 100_000  # steps kept; fewer are nearer to the present policy
    # Departs from the print, to make the benchmark's rival stronger: Adam in place of plain descent, and equation 12
    # at the present policy's u and the model's x⁺ in place of the stored ones.
    amended: bool = False


class Replay:
    """Tunes ``actor`` in place. The caller drives the real system, with noise of its own, and reports each step."""

    def __init__(
        self,
        problem: Problem,
        actor: Network,
        critic: Network,
        settings: ReplaySettings,
        random: np.random.Generator,
        deviation: float = 0.0,
    ) -> None:
        optimiser = Adam if settings.amended else Descent
        self.learner = Learner(
            problem, actor, critic, settings.discount, deviation, through_target=True, optimiser=optimiser
        )
        self._settings = settings
        self._random = random
        self._buffer: list[np.ndarray] = []  # D: a column each for x, π(x), u and x⁺
        self.steps = 0  # stored, in all

    def learn(
        self, state: np.ndarray, proposal: np.ndarray, command: np.ndarray, outcome: np.ndarray
    ) -> tuple[float, float]:
        """Store one step, x, π(x), u and x⁺, and update on a batch. Returns its mean cost and the critic's loss."""
        settings = self._settings
        learner = self.learner
        self._store(state, proposal, command, outcome)
        rows = self._random.integers(min(self.steps, settings.capacity), size=settings.batch)
        states, proposals, commands, outcomes = (column[rows] for column in self._buffer)

        def window(commands: np.ndarray, outcomes: np.ndarray, *slopes: np.ndarray) -> Window:
            return Window(np.array([states, outcomes]), *(part[None] for part in (proposals, commands, *slopes)))

        _, state_slopes, command_slopes = learner.problem.step(states, commands)
        stored = window(commands, outcomes, state_slopes, command_slopes)
        if not settings.amended:
            return learner.update(stored, settings.actor_rate, settings.critic_rate)
        commands = adapted(learner.actor, states, proposals)
        present = window(commands, *learner.problem.step(states, commands))
        return learner.update(stored, settings.actor_rate, settings.critic_rate, present)

    def store_terminal(self, state: np.ndarray, proposal: np.ndarray) -> None:
        """An episode ended early, which the paper's never do. Store it as staying put, or its value is unknown."""
        for _ in range(round(1 / (1 - self._settings.discount))):
            self._store(state, proposal, proposal, state)

    def _store(self, *step: np.ndarray) -> None:
        capacity = self._settings.capacity
        if not self._buffer:
            self._buffer = [np.empty((capacity, len(part))) for part in step]
        for column, part in zip(self._buffer, step, strict=True):
            column[self.steps % capacity] = part
        self.steps += 1
