"""Gradient descent on the Koopman model's lifting."""

import numpy as np
import torch

from apg_ros.learning.fit import Fit
from apg_ros.learning.network import Adam

STEPS = 20
LIFTED_WEIGHT = 1e-4  # of the features' own residual, which alone would be happiest with no features at all


def descend_lifting(
    held: Fit,
    states: np.ndarray,
    commands: np.ndarray,
    outcomes: np.ndarray,
    usable: np.ndarray,
    liftable: np.ndarray,
    rate: float,
) -> tuple[np.ndarray, np.ndarray]:
    """The lifting's weights and offsets after descending both residuals, in x and in g(x), with A and B held."""
    adam = Adam([held.lifting_weights.copy(), held.lifting_offsets.copy()])
    weights, offsets = (torch.from_numpy(array).requires_grad_() for array in adam.weights)  # the same memory
    taps = commands[:, :, held.delay : held.delay + 2]
    pushed = torch.tensor(np.einsum("bkzm,tbkm->tbz", held.inputs, taps))  # B₀ u + B₁ u'
    both = torch.tensor(np.array([states, outcomes]))  # x and x⁺
    transition = torch.tensor(held.transition)  # A
    is_state = np.arange(transition.shape[-1]) < states.shape[-1]
    emphasis = np.where(usable[..., None], np.where(is_state, 1, LIFTED_WEIGHT), 0)
    for _ in range(STEPS):
        inner = torch.einsum("bfn,stbn->stbf", weights.where(torch.tensor(liftable), 0), both) + offsets
        lifted, next_lifted = torch.cat([both, torch.ones_like(both[..., :1]), inner.tanh() - offsets.tanh()], dim=-1)
        residual = next_lifted - torch.einsum("bzy,tby->tbz", transition, lifted) - pushed
        loss = (torch.tensor(emphasis) * residual.square()).sum()
        adam.descend([gradient.numpy() for gradient in torch.autograd.grad(loss, [weights, offsets])], rate)
    return adam.weights[0], adam.weights[1]
