"""Trains one detour by Adaptive Policy Gradient, on imagined arms in the learned model."""

import numpy as np

from apg_ros.adaptation.problem import ReachProblem
from apg_ros.adaptation.route import Route
from apg_ros.dynamics.macro_step import DURATION, state_parts
from apg_ros.dynamics.response import steady_gain
from apg_ros.learning.apg import Learner
from apg_ros.learning.network import Network, fit

TYPICAL = 0.4  # rad and rad/s: the scale of the networks' inputs
LINGER = 0.75  # s rehearsed beyond the expected arrival
IMITATED_ARMS, IMITATION_STEPS = 48, 80


def blank_actor(centre: np.ndarray, random: np.random.Generator) -> Network:
    """Δ(x, π(x)), of zero output, for poses near ``centre``."""
    return _blank(centre, 4 * len(centre), len(centre), random)


def blank_critic(centre: np.ndarray, random: np.random.Generator) -> Network:
    """V(x), likewise."""
    return _blank(centre, 3 * len(centre), 1, random)


def _blank(centre: np.ndarray, inputs: int, outputs: int, random: np.random.Generator) -> Network:
    return Network.zero(np.r_[centre, np.zeros(inputs - len(centre))], np.full(inputs, TYPICAL), outputs, random)


def resting(poses: np.ndarray) -> np.ndarray:
    return np.hstack([poses, np.zeros_like(poses), np.zeros_like(poses)])


def warm_start(problem: ReachProblem, route: Route, starts: np.ndarray, random: np.random.Generator) -> Network:
    """An actor that roughly follows ``route`` from ``starts``: a place for the learner to begin."""
    states, gain = resting(starts[random.integers(len(starts), size=IMITATED_ARMS)]), steady_gain(problem.response)
    visited, wanted = [], []
    for _ in range(round((route.duration + LINGER) / DURATION)):
        poses, velocities, _ = state_parts(states)
        targets = route.follow(poses, velocities, 1.5 * DURATION) / gain
        visited.append(states)
        wanted.append(targets)
        states = problem.step(states, targets + random.normal(0, 0.06, targets.shape))[0]
    states = np.concatenate(visited)
    proposals = problem.policy(states)
    actor = blank_actor(route.poses.mean(axis=0), random)
    fit(actor, np.hstack([states, proposals]), np.concatenate(wanted) - proposals, IMITATION_STEPS, random)
    return actor


class Updates:
    """Imagined reaches of ``duration`` s, and the updates on them."""

    def __init__(self, problem: ReachProblem, actor: Network, duration: float, random: np.random.Generator) -> None:
        settings, critic = problem.situation.settings, blank_critic(actor.centre[: len(problem.response)], random)
        self.learner = Learner(problem, actor, critic, settings.learner.discount, settings.cost.deviation)
        self.problem, self.duration, self._random = problem, duration, random
        self.curve: list[tuple[float, float]] = []  # each update's cost and critic loss

    def run(self, starts: np.ndarray, weights: np.ndarray, rounds: int, rate_scale: float) -> None:
        """Some rounds of updates from ``starts``, drawn by ``weights``, at ``vigour`` times the learning rate."""
        settings, random = self.problem.situation.settings.learner, self._random
        states, steps_left, updates = starts, 0, rounds * settings.updates
        for update in range(updates):
            if not steps_left:
                states = resting(starts[random.choice(len(starts), settings.batch, p=weights / weights.sum())])
                steps_left = round((self.duration + LINGER) / DURATION)
            steps = min(settings.horizon, steps_left)
            window = self.learner.rollout(
                states, random.normal(0, settings.noise, (steps, settings.batch, starts.shape[1]))
            )
            # The rate rises at first, so that Adam's first blind steps do not undo the imitation, and then dies away.
            share = min((update + 1) / 5, 1.05 - update / updates)
            self.curve.append(
                self.learner.update(window, rate_scale * share * settings.actor_rate, settings.critic_rate)
            )
            states, steps_left = window.states[-1], steps_left - steps
