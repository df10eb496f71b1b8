"""Adaptive Policy Gradient (Hao, Lu, Liang, Zhou and Mou, arXiv 2305.15193).

The command is u = π(x) + Δ(x, π(x)): a black box π inside a tunable network Δ. Each update moves a critic V down
its squared temporal-difference error, and then Δ down the cost and the critic's value, through the model's slopes.
Both losses run over a window of steps. With one replayed step, they are the paper's equations 9 and 12.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from apg_ros.errors import ApgError
from apg_ros.learning.network import Adam, Descent, Network


class Problem(Protocol):
    """A black-box policy, a model of the system, and the cost to lower. Leading axes are (arms,) or (steps, arms)."""

    def policy(self, states: np.ndarray) -> np.ndarray:
        """π(x), for (arms, n) states."""

    def policy_slope(self, states: np.ndarray) -> np.ndarray:
        """∂π/∂x, for (steps, arms, n) states; broadcasts to (steps, arms, m, n)."""

    def step(self, states: np.ndarray, commands: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """x⁺, ∂x⁺/∂x and ∂x⁺/∂u, for (arms, n) states and (arms, m) commands."""

    def cost(self, states: np.ndarray, commands: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """c(x, u), ∂c/∂x and ∂c/∂u, for (steps, arms, n) states and (steps, arms, m) commands."""


@dataclass(frozen=True)
class Window:
    """A few steps of several systems, imagined or replayed. Axes are (steps, arms, ...)."""

    states: np.ndarray  # x, with one step more than the rest
    proposals: np.ndarray  # π(x)
    commands: np.ndarray  # u
    state_slopes: np.ndarray  # ∂x⁺/∂x
    command_slopes: np.ndarray  # ∂x⁺/∂u


def adapted(actor: Network, states: np.ndarray, proposals: np.ndarray) -> np.ndarray:
    """The adapted command, given the black box's."""
    return proposals + actor(np.concatenate([states, proposals], axis=1))


class Diverged(ApgError):
    """The adapted policy gives NaN or infinity. No such action is ever sent."""


def finite(commands: np.ndarray) -> np.ndarray:
    if not np.isfinite(commands).all():
        raise Diverged("an action is NaN or infinite; check the policy and the cost, or lower the learning rates")
    return commands


class Learner:
    """An actor and a critic, and the two updates.

    ``deviation`` weighs |u - π(x)|², which is all that keeps the original task in the loss. ``through_target`` lets
    the critic's gradient run through both of its terms, as in equation 11; otherwise its target is held.
    """

    def __init__(
        self,
        problem: Problem,
        actor: Network,
        critic: Network,
        discount: float,
        deviation: float,
        through_target: bool = False,
        optimiser: type[Adam | Descent] = Adam,
    ) -> None:
        self.problem, self.actor, self.critic = problem, actor, critic
        self.discount, self.deviation, self.through_target = discount, deviation, through_target
        self._actor_optimiser, self._critic_optimiser = optimiser(actor.weights), optimiser(critic.weights)

    def rollout(self, states: np.ndarray, noise: np.ndarray) -> Window:
        """Run the adapted policy in the model from ``states``, for as many steps as there is command ``noise``."""
        visited, steps = [states], []
        for jolt in noise:
            proposals = self.problem.policy(states)
            commands = adapted(self.actor, states, proposals) + jolt
            states, *slopes = self.problem.step(states, commands)
            visited.append(states)
            steps.append((proposals, commands, *slopes))
        return Window(np.array(visited), *map(np.array, zip(*steps, strict=True)))

    def update(
        self, window: Window, actor_rate: float, critic_rate: float, actor_window: Window | None = None
    ) -> tuple[float, float]:
        """Update the critic, then the actor with the new critic. Returns the mean cost a step and the critic's loss.

        The actor learns on ``actor_window``, if there is one.
        """
        costs = self.costs(window)
        critic_loss, gradient = self.critic_gradient(window, costs[0])
        self._critic_optimiser.descend(gradient, critic_rate)
        if actor_window:
            window, costs = actor_window, self.costs(actor_window)
        gradient = self.actor_gradient(window, *costs[1:])
        self._actor_optimiser.descend(gradient, actor_rate)
        self._last = costs[0], window.states[-1], gradient
        return float(costs[0].mean()), critic_loss

    def progress(self) -> tuple[float, float]:
        """The actor's loss in the last update, which is the paper's L₂, and the squared norm of its gradient."""
        costs, ends, gradient = self._last
        loss = self.discount ** np.arange(len(costs) + 1) @ np.r_[costs.mean(axis=1), self.critic(ends).mean()]
        return float(loss), float(sum(np.square(part, dtype=float).sum() for part in gradient))

    def costs(self, window: Window) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each step's whole cost, and the slopes of the task's part of it along the state and the command."""
        cost, along_state, along_command = self.problem.cost(window.states[:-1], window.commands)
        departure = np.square(window.commands - window.proposals).sum(axis=-1)
        return cost + self.deviation * departure, along_state, along_command

    def critic_gradient(self, window: Window, costs: np.ndarray) -> tuple[float, list[np.ndarray]]:
        """The mean of δ², where δ is the cost to the window's end plus the value there, less the value here."""
        steps, arms = costs.shape
        layers = self.critic.layers(window.states.reshape((steps + 1) * arms, -1))
        values = layers[-1].reshape(steps + 1, arms)
        weights = self.discount ** np.arange(steps + 1)[:, None]
        to_go = np.cumsum((weights * np.vstack([costs, values[-1]]))[::-1], axis=0)[::-1] / weights
        errors = (to_go - values)[:-1]
        at_end = self.through_target * (errors * weights[-1] / weights[:-1]).sum(axis=0)
        pull = 2 / errors.size * np.vstack([-errors, at_end])
        return float(np.square(errors).mean()), self.critic.gradient(layers, pull.reshape(-1, 1))

    def actor_gradient(self, window: Window, along_state: np.ndarray, along_command: np.ndarray) -> list[np.ndarray]:
        """The gradient of the mean of Σ γᵗ c + γᴴ V(x at the window's end) along the actor's weights.

        At each step it is equation 14, (∂c/∂u + γ λ ∂x⁺/∂u) ∂u/∂θ. The costate λ is the critic's ∂V/∂x⁺ at the last
        step, and is carried back from there through the model, the black box and the actor.
        """
        steps, arms, size = along_state.shape
        states = window.states[:-1]
        layers = self.actor.layers(np.concatenate([states, window.proposals], axis=-1).reshape(steps * arms, -1))
        along_departure = 2 * self.deviation * (window.commands - window.proposals)
        along_command = along_command + along_departure
        costates = np.empty((steps, arms, 1, size))  # each step's γ λ
        costates[-1] = self.discount * self.critic.slope(self.critic.layers(window.states[-1]))
        if steps > 1:
            policy_slope = self.problem.policy_slope(states)
            actor_slope = self.actor.slope(layers).reshape(steps, arms, along_command.shape[-1], -1)
            feedback = policy_slope + actor_slope[..., :size] + actor_slope[..., size:] @ policy_slope  # du/dx
            closed_loop = window.state_slopes + window.command_slopes @ feedback
            direct = along_state[:, :, None] + along_command[:, :, None] @ feedback
            direct -= along_departure[:, :, None] @ policy_slope
            for step in range(steps - 1, 0, -1):
                costates[step - 1] = self.discount * (direct[step] + costates[step] @ closed_loop[step])
        pull = along_command + (costates @ window.command_slopes)[:, :, 0]
        pull *= self.discount ** np.arange(steps)[:, None, None] / arms
        return self.actor.gradient(layers, pull.reshape(steps * arms, -1))
