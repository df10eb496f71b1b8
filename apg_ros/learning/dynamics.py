"""A Koopman model of a system that knows nothing beforehand, as steps and slopes for the learner."""

import numpy as np

from apg_ros.learning.fit import Fit
from apg_ros.learning.koopman import Koopman

FEATURES = 16
NOISE = 0.01  # expected of a prediction, as a share of the state's scale
PRIOR_SPREAD = 0.05  # share of its scale by which any one term is expected to move the state in a step
KNOTS = np.array([-0.5, 0.0, 0.5])  # where the effect of a command that runs from -1 to 1 may jump or bend
JUMP_WIDTH = 0.01  # of a jump in a prediction
BLUR = 0.3  # the width of a jump or a bend in a slope
LIFTING_RATE = 0.01
WINDOW = 5000  # samples kept


class LearnedDynamics:
    """z⁺ = A z + B [u, u ⊗ x, s(u)], in which ∂x⁺/∂u can vary.

    The state-times-input terms serve a thrust that turns with its rocket, and the jumps and bends s an engine with a
    dead band. Predictions keep those sharp, since a policy would rely on thrust that a smooth fit puts inside the band.
    ∂x⁺/∂u blurs them, since the true slope there is zero and would teach nothing.

    The model works in units of ``scale``, the typical size of each part of the state, and of the commands' range.
    """

    def __init__(self, scale: np.ndarray, low: np.ndarray, high: np.ndarray, random: np.random.Generator) -> None:
        size = len(scale)
        lifted = size + 1 + FEATURES
        prior = Fit(
            delay=0,
            transition=np.diag(np.r_[np.ones(size + 1), np.zeros(FEATURES)])[None],  # nothing moves
            inputs=np.zeros((1, 2, lifted, len(low) * (size + 1 + 2 * len(KNOTS)))),
            lifting_weights=random.normal(0, 0.5 * size**-0.5, (1, FEATURES, size)),
            lifting_offsets=random.normal(0, 0.5, (1, FEATURES)),
        )
        self._koopman = Koopman(prior, np.full(size + 1, PRIOR_SPREAD), longest_delay=0, noise=NOISE, window=WINDOW)
        self._scale = scale
        self._middle = (high + low) / 2
        self._half_range = (high - low) / 2

    def learn(self, states: np.ndarray, commands: np.ndarray, outcomes: np.ndarray) -> None:
        """Take in rows of x, u and x⁺, and train the lifting on the most recent ones."""
        states = states / self._scale
        outcomes = outcomes / self._scale
        # ``Koopman`` expects a spread of 1 in B, so the terms are scaled to ours. No command acts late.
        terms = PRIOR_SPREAD * _terms(states, (commands - self._middle) / self._half_range).reshape(len(states), -1)
        taps = np.stack([terms, np.zeros_like(terms)], axis=1)
        usable = np.ones((len(states), 1), bool)
        self._koopman.learn(states[:, None], taps[:, None], outcomes[:, None], usable, forgetting=1.0)
        self._koopman.train_lifting(LIFTING_RATE, forgetting=1.0)

    def __call__(self, states: np.ndarray, commands: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """x⁺, ∂x⁺/∂x and ∂x⁺/∂u, for rows of x and u. Each step lifts its state anew."""
        fit = self._koopman.fit
        scale = self._scale
        rows, size = states.shape
        states = states / scale
        commands = (commands - self._middle) / self._half_range
        lifted = fit.lift(states[:, None])[:, 0]
        terms = _terms(states, commands)
        transition = fit.transition[0, :size]
        inputs = PRIOR_SPREAD * fit.input_slope()[0]
        after = lifted @ transition.T + terms.reshape(rows, -1) @ inputs.T

        inputs = inputs.reshape(size, *terms.shape[1:])
        # ∂x⁺/∂x: through the features g(x), through x itself, and through the products u ⊗ x.
        steepness = 1 - np.square(lifted[:, size + 1 :] + np.tanh(fit.lifting_offsets))
        along_state = (transition[:, size + 1 :] * steepness[:, None]) @ fit.lifting_weights[0] + transition[:, :size]
        along_state += (commands @ inputs[..., :size]).transpose(1, 0, 2)

        # ∂x⁺/∂u: through each term's own slope along u.
        term_slopes = np.empty_like(terms)
        term_slopes[..., : size + 1] = lifted[:, None, : size + 1]
        blurred = np.tanh((commands[..., None] - KNOTS) / BLUR)
        term_slopes[..., size + 1 :] = np.concatenate([(1 - np.square(blurred)) / BLUR, blurred], axis=-1)
        along_command = (term_slopes.transpose(1, 0, 2) @ inputs.transpose(1, 2, 0)).transpose(1, 2, 0)
        return (
            after * scale,
            along_state * (scale[:, None] / scale),
            along_command * (scale[:, None] / self._half_range),
        )


def _terms(states: np.ndarray, commands: np.ndarray) -> np.ndarray:
    """For each row and each part of u: its products with x, itself, its jumps and its bends."""
    each = commands[..., None]
    beyond = each - KNOTS
    return np.concatenate([each * states[:, None], each, np.tanh(beyond / JUMP_WIDTH), np.abs(beyond)], axis=-1)
