"""Adds a task to a policy in any Gymnasium environment with continuous actions. See docs/paper.md for an example."""

from dataclasses import dataclass
from math import ceil
from typing import TYPE_CHECKING

import numpy as np
import torch
from numpy.typing import ArrayLike

from apg_ros.errors import InputError
from apg_ros.learning.apg import Learner, adapted, finite
from apg_ros.learning.dynamics import LearnedDynamics
from apg_ros.learning.generic import CostFunction, Dynamics, GenericProblem, PolicyFunction
from apg_ros.learning.network import ClippedAdam, Network
from apg_ros.learning.replay import Replay, ReplaySettings

if TYPE_CHECKING:
    from gymnasium import Env

LONGEST_EPISODE = 10_000  # steps, for an environment that never ends one
FARTHEST = 2.0  # scales beyond any state seen, where the model means nothing and a rollout starts again


@dataclass(frozen=True)
class RehearsalSettings:
    """For learning from rollouts in the model, between real episodes."""

    updates: int = 150  # after the first episode; after the nth, this divided by n
    batch: int = 32  # systems rolled out at once, N
    horizon: int = 120  # steps rolled out before the critic takes over, H
    discount: float = 0.99  # γ
    actor_rate: float = 0.003  # αᶿ
    critic_rate: float = 0.01  # αʷ
    restarts: float = 0.2  # share of those systems that go back to a real state after each update
    memory: int = 100  # latest episodes that such states are drawn from


class Tuner:
    """Calling it gives the adapted policy's actions, for one observation or for rows of them.

    ``policy`` is a black box from rows of observations to rows of actions. ``cost`` takes the same two as torch
    tensors, and gives a smooth cost for each row, of about 1 when things are bad. It is all that is lowered: whatever
    must be kept of the original task belongs in it. ``scale`` is the typical size of each part of an observation,
    ``noise`` that of the exploration as a share of the actions' half range, and a ``width`` of 0 tunes a gain matrix.
    With no ``dynamics``, a Koopman model is learned. ``ReplaySettings`` select the paper's Algorithm 1 as printed.
    """

    def __init__(
        self,
        env: "Env",
        policy: PolicyFunction,
        cost: CostFunction,
        *,
        scale: ArrayLike = 1.0,
        noise: float = 0.1,
        width: int = 64,
        dynamics: Dynamics | None = None,
        settings: RehearsalSettings | ReplaySettings = RehearsalSettings(),
        seed: int = 0,
    ) -> None:
        size, low, high = _spaces(env)
        scale = np.broadcast_to(np.asarray(scale, float), size)
        half_range = (high - low) / 2
        self._env = env
        self._settings = settings
        self._noise = noise * half_range
        random = np.random.default_rng(seed)
        self._random = random
        self.dynamics = dynamics or LearnedDynamics(scale, low, high, random)
        # Weighted so, a value is a mean cost, which a fresh critic can half_range in a few updates.
        problem = GenericProblem(policy, cost, self.dynamics, scale, low, high, weight=1 - settings.discount)
        self._problem = problem
        self.actor = Network.zero(np.zeros(size + len(low)), np.r_[scale, half_range], len(low), random, width)
        critic = Network.zero(np.zeros(size), scale, 1, random)
        self._replay = None
        if isinstance(settings, ReplaySettings):
            self._replay = Replay(problem, self.actor, critic, settings, random)
            self._learner = self._replay.learner
        else:
            self._learner = Learner(
                problem, self.actor, critic, settings.discount, deviation=0.0, optimiser=ClippedAdam
            )
        self.history: list[tuple[np.ndarray, np.ndarray]] = []  # each episode's states, and the actions between them
        self.steps = 0  # real ones, in all
        self.progress: list[tuple[float, float]] = []  # each update's actor loss and squared gradient norm
        _check(problem, env.reset(seed=int(random.integers(2**31)))[0])

    def __call__(self, observations: ArrayLike) -> np.ndarray:
        states = np.atleast_2d(np.asarray(observations, float))
        actions = finite(adapted(self.actor, states, self._problem.policy(states)))
        actions = actions.clip(self._problem.low, self._problem.high)
        return actions[0] if np.ndim(observations) == 1 else actions

    def episode(self) -> None:
        """Run one real episode, with noise, and learn from it."""
        states, commands = self._run_episode()
        self.history.append((states, commands))
        if len(commands) and isinstance(self.dynamics, LearnedDynamics):
            self.dynamics.learn(states[:-1], commands, states[1:])
        if isinstance(self._settings, RehearsalSettings):
            self._learn_from_rollouts(self._settings)

    def _run_episode(self) -> tuple[np.ndarray, np.ndarray]:
        """Its states, and the actions between them. Algorithm 1 as printed updates after each step."""
        problem = self._problem
        state = np.asarray(self._env.reset()[0], float)
        states = [state]
        commands = []
        for _ in range(LONGEST_EPISODE):
            proposal = problem.policy(state[None])
            desired = finite(adapted(self.actor, state[None], proposal))[0] + self._random.normal(0, self._noise)
            command = desired.clip(problem.low, problem.high)
            observation, _, terminated, truncated, _ = self._env.step(command.astype(np.float32))
            outcome = np.asarray(observation, float)
            self.steps += 1
            if self._replay:
                self._replay.learn(state, proposal[0], desired, outcome)
                self.progress.append(self._learner.progress())
            if terminated:  # what ends an episode, such as a crash, is seldom smooth, so the model is spared that step
                if self._replay:
                    self._replay.store_terminal(outcome, problem.policy(outcome[None])[0])
                break
            state = outcome
            states.append(state)
            commands.append(command)
            if truncated:
                break
        return np.array(states), np.array(commands)

    def _learn_from_rollouts(self, settings: RehearsalSettings) -> None:
        random = self._random
        scale = self._problem.scale
        seen = np.concatenate([states for states, _ in self.history[-settings.memory :]])
        firsts = np.array([states[0] for states, _ in self.history])
        low = seen.min(axis=0) - FARTHEST * scale
        high = seen.max(axis=0) + FARTHEST * scale
        self._problem.bounds = low, high

        def starts() -> np.ndarray:
            """Half from where real episodes began, and half from anywhere along them."""
            early = random.random((settings.batch, 1)) < 0.5
            picked = np.where(early, random.choice(firsts, settings.batch), random.choice(seen, settings.batch))
            return picked + random.normal(0, 0.15 * scale, picked.shape)

        states = starts()
        updates = ceil(settings.updates / len(self.history))
        decay = min(1.0, 2 / len(self.history) ** 0.5)  # so that a good policy is not shaken off its target
        for update in range(updates):
            noise = random.normal(0, self._noise, (settings.horizon, settings.batch, len(self._noise)))
            # From none to all of it: the policy will run without noise, but a dead band hides the slope from that.
            noise *= random.random((settings.batch, 1)) ** 2
            window = self._learner.rollout(states, noise)
            schedule = decay * min((update + 1) / 5, 1 - update / updates)
            self._learner.update(window, schedule * settings.actor_rate, settings.critic_rate)
            self.progress.append(self._learner.progress())

            states = window.states[-1]
            out_of_bounds = ~((low < states) & (states < high)).all(axis=1)
            restarting = out_of_bounds | (random.random(len(states)) < settings.restarts)
            states = np.where(restarting[:, None], starts(), states)


def _spaces(env: "Env") -> tuple[int, np.ndarray, np.ndarray]:
    """The size of an observation, and the least and the greatest action."""
    shape = env.observation_space.shape
    actions = env.action_space
    if shape is None or len(shape) != 1:
        raise InputError(f"observations must be flat vectors, not {env.observation_space}; use FlattenObservation")
    low, high = (np.asarray(getattr(actions, end, np.inf), float) for end in ("low", "high"))
    if low.ndim != 1 or not np.isfinite([low, high]).all():
        raise InputError(f"actions must be a flat, bounded Box, not {actions}")
    return shape[0], low, high


def _check(problem: GenericProblem, observation: np.ndarray) -> None:
    """Refuse a policy or a cost of the wrong shape now, since NumPy would broadcast it without a word."""
    states = np.tile(np.asarray(observation, float), (3, 1))
    actions = problem.policy(states)
    wanted = (3, len(problem.low))
    if not isinstance(actions, np.ndarray) or actions.shape != wanted:
        raise InputError(f"for 3 rows of observations the policy must give an array {wanted}, not {np.shape(actions)}")
    costs = problem.torch_cost(torch.tensor(states), torch.tensor(actions))
    if not isinstance(costs, torch.Tensor) or costs.shape != (3,):
        raise InputError(f"for 3 rows the cost must give a torch tensor of 3 numbers, not {costs!r}")
