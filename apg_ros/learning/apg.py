"""Adaptive Policy Gradient (Hao, Lu, Liang, Zhou and Mou, arXiv 2305.15193).

The paper tunes a controller u = μ(x, θ) to lower an added cost c(x, u), discounted by γ. Here that controller is
μ(x, θ) = π(x) + Δ(x, π(x), θ): a black box π inside a network Δ, the *actor*. A second network, the *critic* V(x, w),
estimates the cost to go. Each update moves w by equations 9 to 11, and then θ by equations 12 to 14.

The paper's losses look one step ahead. These look to the end of a window of H steps, and with H = 1 they are the same.
"""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from apg_ros.errors import ApgError
from apg_ros.learning.network import Adam, Descent, Network, squared_norm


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
    """The paper's data batch: H steps of N systems, rolled out or replayed. Axes are (steps, arms, ...)."""

    states: np.ndarray  # x, with one step more than the rest
    proposals: np.ndarray  # π(x)
    commands: np.ndarray  # u
    state_slopes: np.ndarray  # ∂x⁺/∂x
    command_slopes: np.ndarray  # ∂x⁺/∂u


class Costs(NamedTuple):
    """At each step of a window. The slopes leave out the deviation from π(x), which ``actor_gradient`` adds."""

    values: np.ndarray  # c(x, u)
    along_state: np.ndarray  # ∂c/∂x
    along_command: np.ndarray  # ∂c/∂u


def adapted(actor: Network, states: np.ndarray, proposals: np.ndarray) -> np.ndarray:
    """u = μ(x, θ), equation 4, given the black box's π(x)."""
    return proposals + actor(np.concatenate([states, proposals], axis=1))


class Diverged(ApgError):
    """The adapted policy gives NaN or infinity. No such action is ever sent."""


def finite(commands: np.ndarray) -> np.ndarray:
    if not np.isfinite(commands).all():
        raise Diverged("an action is NaN or infinite; check the policy and the cost, or lower the learning rates")
    return commands


class Learner:
    """An actor and a critic, and the two updates.

    ``discount`` is γ. ``deviation`` weighs |u - π(x)|², which is all that keeps the original task in the loss.
    ``through_target`` keeps the term γ ∂V(x⁺)/∂w of equation 11; otherwise the critic's target is held fixed.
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
        self.problem = problem
        self.actor = actor
        self.critic = critic
        self.discount = discount
        self.deviation = deviation
        self.through_target = through_target
        self._actor_optimiser = optimiser(actor.weights)
        self._critic_optimiser = optimiser(critic.weights)

    def rollout(self, states: np.ndarray, noise: np.ndarray) -> Window:
        """Run the adapted policy in the model from ``states``, for as many steps as there is command ``noise``."""
        visited = [states]
        steps = []
        for step_noise in noise:
            proposals = self.problem.policy(states)
            commands = adapted(self.actor, states, proposals) + step_noise
            states, state_slopes, command_slopes = self.problem.step(states, commands)
            visited.append(states)
            steps.append((proposals, commands, state_slopes, command_slopes))
        return Window(np.array(visited), *map(np.array, zip(*steps, strict=True)))

    def update(
        self, window: Window, actor_rate: float, critic_rate: float, actor_window: Window | None = None
    ) -> tuple[float, float]:
        """One iteration of Algorithm 1. Returns the mean cost a step, and the critic's loss L₁.

        The rates are the paper's αᶿ and αʷ. The actor learns on ``actor_window``, if there is one.
        """
        costs = self.costs(window)
        critic_loss, critic_gradient = self.critic_gradient(window, costs.values)
        self._critic_optimiser.descend(critic_gradient, critic_rate)  # (10)  w ← w - αʷ dL₁/dw

        if actor_window:
            window = actor_window
            costs = self.costs(actor_window)
        actor_gradient = self.actor_gradient(window, costs.along_state, costs.along_command)
        self._actor_optimiser.descend(actor_gradient, actor_rate)  # (13)  θ ← θ - αᶿ dL₂/dθ, at the new w

        self._last_update = costs.values, window.states[-1], actor_gradient
        return float(costs.values.mean()), critic_loss

    def progress(self) -> tuple[float, float]:
        """The actor's loss L₂ in the last update, and the squared norm of dL₂/dθ."""
        costs, end_states, gradient = self._last_update
        terms = np.r_[costs.mean(axis=1), self.critic(end_states).mean()]
        loss = self.discount ** np.arange(len(terms)) @ terms  # (12)
        return float(loss), squared_norm(gradient)

    def costs(self, window: Window) -> Costs:
        cost, along_state, along_command = self.problem.cost(window.states[:-1], window.commands)
        deviations = np.square(window.commands - window.proposals).sum(axis=-1)
        return Costs(cost + self.deviation * deviations, along_state, along_command)

    def critic_gradient(self, window: Window, costs: np.ndarray) -> tuple[float, list[np.ndarray]]:
        """The critic's loss, which is the mean squared temporal-difference error, and its gradient.

            (9)   L₁ = 1/N Σₖ δₖ²,  where δₖ = c(xₖ, uₖ) + γ V(xₖ₊₁, w) - V(xₖ, w)
            (11)  dL₁/dw = 2/N Σₖ δₖ (γ ∂V(xₖ₊₁, w)/∂w - ∂V(xₖ, w)/∂w)

        In a longer window, the target c + γ V becomes all the costs up to the window's end, and the value there.
        """
        steps, arms = costs.shape
        layers = self.critic.layers(window.states.reshape((steps + 1) * arms, -1))
        values = layers[-1].reshape(steps + 1, arms)  # V(x, w)
        discounts = self.discount ** np.arange(steps + 1)[:, None]
        discounted = discounts * np.vstack([costs, values[-1]])
        targets = np.cumsum(discounted[::-1], axis=0)[::-1] / discounts
        errors = (targets - values)[:-1]  # δ
        loss = float(np.square(errors).mean())  # (9)

        # (11): each state's ∂V/∂w has the factor -δ, and that of the window's end has γ δ from each step before it.
        at_end = np.zeros(arms)
        if self.through_target:
            at_end = (errors * discounts[-1] / discounts[:-1]).sum(axis=0)
        along_value = 2 / errors.size * np.vstack([-errors, at_end])
        return loss, self.critic.gradient(layers, along_value.reshape(-1, 1))

    def actor_gradient(self, window: Window, along_state: np.ndarray, along_command: np.ndarray) -> list[np.ndarray]:
        """The gradient of the actor's loss, given ∂c/∂x and ∂c/∂u.

            (12)  L₂ = 1/N Σₖ c(xₖ, uₖ) + γ V(xₖ₊₁, w)
            (14)  dL₂/dθ = 1/N Σₖ (∂c(xₖ, uₖ)/∂uₖ + γ ∂V(xₖ₊₁, w)/∂xₖ₊₁ ∂xₖ₊₁/∂uₖ) ∂uₖ/∂θ

        In a longer window, L₂ is the mean of Σₜ γᵗ cₜ + γᴴ V(x at its end), and (14) holds at each step with a costate
        λ in place of ∂V/∂xₖ₊₁. λ is the critic's slope at the last step, and is carried back from there through the
        model, the black box and the actor.
        """
        steps, arms, size = along_state.shape
        states = window.states[:-1]
        layers = self.actor.layers(np.concatenate([states, window.proposals], axis=-1).reshape(steps * arms, -1))
        along_deviation = 2 * self.deviation * (window.commands - window.proposals)
        along_command = along_command + along_deviation  # the whole of ∂c/∂u

        costates = np.empty((steps, arms, 1, size))  # γ λ
        costates[-1] = self.discount * self.critic.slope(self.critic.layers(window.states[-1]))
        if steps > 1:
            policy_slope = self.problem.policy_slope(states)
            actor_slope = self.actor.slope(layers).reshape(steps, arms, along_command.shape[-1], -1)
            feedback = policy_slope + actor_slope[..., :size] + actor_slope[..., size:] @ policy_slope  # du/dx
            closed_loop = window.state_slopes + window.command_slopes @ feedback  # dx⁺/dx
            cost_slope = along_state[:, :, None] + along_command[:, :, None] @ feedback  # dc/dx
            cost_slope -= along_deviation[:, :, None] @ policy_slope
            for step in range(steps - 1, 0, -1):
                costates[step - 1] = self.discount * (cost_slope[step] + costates[step] @ closed_loop[step])

        # (14): the bracket first. The actor's backward pass then multiplies it by ∂u/∂θ, and sums.
        bracket = along_command + (costates @ window.command_slopes)[:, :, 0]
        bracket *= self.discount ** np.arange(steps)[:, None, None] / arms
        return self.actor.gradient(layers, bracket.reshape(steps * arms, -1))
