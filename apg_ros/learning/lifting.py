"""Gradient descent on the Koopman model's lifting."""

from dataclasses import replace

import numpy as np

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
    weights, offsets = adam.weights
    size = states.shape[-1]
    taps = commands[:, :, held.delay : held.delay + 2]
    pushed = np.einsum("bkzm,tbkm->tbz", held.inputs, taps)  # B₀ u + B₁ u'
    both = np.array([states, outcomes])  # x and x⁺
    is_state = np.arange(held.transition.shape[-1]) < size
    emphasis = np.where(usable[..., None], np.where(is_state, 1, LIFTED_WEIGHT), 0)
    for _ in range(STEPS):
        lifted = replace(held, lifting_weights=weights, lifting_offsets=offsets).lift(both)
        along_next = 2 * emphasis * (lifted[1] - np.einsum("bzy,tby->tbz", held.transition, lifted[0]) - pushed)
        along_features = np.array([-np.einsum("bzy,tbz->tby", held.transition, along_next), along_next])[
            ..., size + 1 :
        ]
        at_zero = np.tanh(offsets)
        along_inner = along_features * (1 - (lifted[..., size + 1 :] + at_zero) ** 2)
        along_weights = np.einsum("stbf,stbn->bfn", along_inner, both) * liftable
        along_offsets = (along_inner - along_features * (1 - at_zero**2)).sum(axis=(0, 1))
        adam.descend([along_weights, along_offsets], rate)
    return weights, offsets
