"""Trains one detour by Adaptive Policy Gradient, on rollouts in the learned model."""

import numpy as np

from apg_ros.adaptation.problem import ReachProblem
from apg_ros.dynamics.macro_step import DURATION
from apg_ros.learning.apg import Learner
from apg_ros.learning.network import Network

TYPICAL = 0.4  # rad and rad/s: the scale of the networks' inputs
LINGER = 0.75  # s rolled out beyond the expected arrival


def blank_actor(centre: np.ndarray, random: np.random.Generator) -> Network:
    """Δ(x, π(x), θ), of zero output, for poses near ``centre``."""
    return _blank(centre, 4 * len(centre), len(centre), random)


def blank_critic(centre: np.ndarray, random: np.random.Generator) -> Network:
    """V(x, w), likewise."""
    return _blank(centre, 3 * len(centre), 1, random)


def _blank(centre: np.ndarray, inputs: int, outputs: int, random: np.random.Generator) -> Network:
    input_centre = np.r_[centre, np.zeros(inputs - len(centre))]
    return Network.zero(input_centre, np.full(inputs, TYPICAL), outputs, random)


def resting(poses: np.ndarray) -> np.ndarray:
    """The learner's states, x, for arms at rest."""
    return np.hstack([poses, np.zeros_like(poses), np.zeros_like(poses)])


def rollout_steps(duration: float) -> int:
    """The length of a rollout of a reach that should take ``duration`` s."""
    return round((duration + LINGER) / DURATION)


class Updates:
    """Rollouts of ``duration`` s, and the updates on them."""

    def __init__(self, problem: ReachProblem, actor: Network, duration: float, random: np.random.Generator) -> None:
        settings = problem.situation.settings
        critic = blank_critic(actor.centre[: problem.situation.robot.joint_count], random)
        self.learner = Learner(problem, actor, critic, settings.learner.discount, settings.cost.deviation)
        self.problem = problem
        self.duration = duration
        self._random = random
        self.curve: list[tuple[float, float]] = []  # each update's cost and critic loss

    def run(self, starts: np.ndarray, weights: np.ndarray, rounds: int, rate_scale: float) -> None:
        """Some rounds of updates from ``starts``, drawn by ``weights``, at ``rate_scale`` times the learning rate."""
        settings = self.problem.situation.settings.learner
        random = self._random
        updates = rounds * settings.updates
        steps_left = 0
        for update in range(updates):
            if steps_left == 0:
                states = resting(starts[random.choice(len(starts), settings.batch, p=weights / weights.sum())])
                steps_left = rollout_steps(self.duration)
            steps = min(settings.horizon, steps_left)
            noise = random.normal(0, settings.noise, (steps, settings.batch, starts.shape[1]))
            window = self.learner.rollout(states, noise)
            # The rate rises at first, so that Adam's first blind steps do not undo the warm start, and then dies away.
            schedule = min((update + 1) / 5, 1.05 - update / updates)
            actor_rate = rate_scale * schedule * settings.actor_rate
            self.curve.append(self.learner.update(window, actor_rate, settings.critic_rate))
            states = window.states[-1]
            steps_left -= steps
