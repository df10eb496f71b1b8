"""Any system as a problem for Adaptive Policy Gradient, from three functions: a policy, a cost and the dynamics."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import ArrayLike

PolicyFunction = Callable[[np.ndarray], np.ndarray]  # rows of x to rows of u
CostFunction = Callable[[torch.Tensor, torch.Tensor], torch.Tensor]  # rows of x and u to a cost for each
Dynamics = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray, np.ndarray]]  # to x⁺, ∂x⁺/∂x, ∂x⁺/∂u
LEAK = 0.1  # share of its slope that a saturated command keeps, so that it can learn to come back
PROBE = 0.01  # share of the state's scale


@dataclass(eq=False)
class GenericProblem:
    """A ``Problem``, whose cost is differentiated by torch."""

    policy: PolicyFunction
    torch_cost: CostFunction
    dynamics: Dynamics
    scale: np.ndarray  # the typical size of each part of the state
    low: np.ndarray  # the least and the greatest command that the system obeys
    high: np.ndarray
    weight: float = 1.0  # of the cost
    bounds: tuple[ArrayLike, ArrayLike] = (-np.inf, np.inf)  # of the states, beyond which the model means nothing

    def policy_slope(self, states: np.ndarray) -> np.ndarray:
        """By finite differences, since the policy is a black box."""
        nudges = PROBE * self.scale
        probes = states[..., None, :] + np.vstack([np.zeros_like(nudges), np.diag(nudges)])
        answers = self.policy(probes.reshape(-1, len(nudges))).reshape(*probes.shape[:-1], -1)
        return (answers[..., 1:, :] - answers[..., :1, :]).swapaxes(-1, -2) / nudges

    def step(self, states: np.ndarray, commands: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        obeyed = commands.clip(self.low, self.high)
        unbounded, along_state, along_command = self.dynamics(states, obeyed)
        after = unbounded.clip(*self.bounds)
        inside = (after == unbounded)[..., None]
        along_command = along_command * np.where(obeyed == commands, 1, LEAK)[:, None]
        return after, np.where(inside, along_state, 0), np.where(inside, along_command, 0)

    def cost(self, states: np.ndarray, commands: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        rows = [torch.tensor(part.reshape(-1, part.shape[-1]), requires_grad=True) for part in (states, commands)]
        cost = self.weight * self.torch_cost(*rows)
        along_state, along_command = torch.autograd.grad(cost.sum(), rows, materialize_grads=True)
        return (
            cost.detach().numpy().reshape(states.shape[:-1]),
            along_state.numpy().reshape(states.shape),
            along_command.numpy().reshape(commands.shape),
        )
