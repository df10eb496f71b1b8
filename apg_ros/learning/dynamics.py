"""A Koopman model of a system that knows nothing beforehand, as steps and slopes for the learner."""

import numpy as np

from apg_ros.learning.fit import Fit
from apg_ros.learning.koopman import Koopman

FEATURES = 16
NOISE = 0.01  # expected of a prediction, as a share of the state's scale
DOUBT = 0.05  # share of its scale by which any one term is expected to move the state in a step
KNOTS = np.array([-0.5, 0.0, 0.5])  # where the effect of a command that runs from -1 to 1 may jump or bend
JUMP_WIDTH, BLUR = 0.01, 0.3  # of a jump in a prediction, and of a jump or a bend in a slope
LIFTING_RATE, WINDOW = 0.01, 5000


class LearnedDynamics:
    """z⁺ = A z + B [u, u ⊗ x, s(u)], in which ∂x⁺/∂u can vary.

    The state-times-input terms serve a thrust that turns with its rocket, and the jumps and bends s an engine with a
    dead band. Predictions keep those sharp, since a policy would rely on thrust that a smooth fit puts inside the band.
    ∂x⁺/∂u blurs them, since the true slope there is zero and would teach nothing.

    The model works in units of ``scale``, the typical size of each part of the state, and of the commands' range.
    """

    def __init__(self, scale: np.ndarray, low: np.ndarray, high: np.ndarray, random: np.random.Generator) -> None:
        size, lifted = len(scale), len(scale) + 1 + FEATURES
        prior = Fit(
            delay=0,
            transition=np.diag(np.arange(lifted) <= size).astype(float)[None],  # nothing moves
            inputs=np.zeros((1, 2, lifted, len(low) * (size + 1 + 2 * len(KNOTS)))),
            lifting_weights=random.normal(0, 0.5 * size**-0.5, (1, FEATURES, size)),
            lifting_offsets=random.normal(0, 0.5, (1, FEATURES)),
        )
        self._koopman = Koopman(prior, np.full(size + 1, DOUBT), 0, NOISE, WINDOW)
        self._scale, self._middle, self._reach = scale, (high + low) / 2, (high - low) / 2

    def learn(self, states: np.ndarray, commands: np.ndarray, outcomes: np.ndarray) -> None:
        """Take in rows of x, u and x⁺, and train the lifting on the most recent ones."""
        states, outcomes = states / self._scale, outcomes / self._scale
        # ``Koopman`` has a doubt of 1 about B, so the terms are scaled to ours. No command acts late.
        terms = DOUBT * _terms(states, (commands - self._middle) / self._reach).reshape(len(states), -1)
        taps = np.stack([terms, 0 * terms], axis=1)
        self._koopman.learn(states[:, None], taps[:, None], outcomes[:, None], np.ones((len(states), 1), bool), 1.0)
        self._koopman.train_lifting(LIFTING_RATE, 1.0)

    def __call__(self, states: np.ndarray, commands: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """x⁺, ∂x⁺/∂x and ∂x⁺/∂u, for rows of x and u. Each step lifts its state anew."""
        fit, scale, (rows, size) = self._koopman.fit, self._scale, states.shape
        states, commands = states / scale, (commands - self._middle) / self._reach
        lifted, terms = fit.lift(states[:, None])[:, 0], _terms(states, commands)
        transition, inputs = fit.transition[0, :size], DOUBT * fit.input_slope()[0]
        after = lifted @ transition.T + terms.reshape(rows, -1) @ inputs.T

        inputs = inputs.reshape(size, *terms.shape[1:])
        steepness = 1 - np.square(lifted[:, size + 1 :] + np.tanh(fit.lifting_offsets))
        along_state = (transition[:, size + 1 :] * steepness[:, None]) @ fit.lifting_weights[0] + transition[:, :size]
        along_state += (commands @ inputs[..., :size]).transpose(1, 0, 2)
        terms[..., : size + 1] = lifted[:, None, : size + 1]  # from here on, their slopes along u
        blurred = np.tanh((commands[..., None] - KNOTS) / BLUR)
        terms[..., size + 1 :] = np.concatenate([(1 - np.square(blurred)) / BLUR, blurred], axis=-1)
        along_command = (terms.transpose(1, 0, 2) @ inputs.transpose(1, 2, 0)).transpose(1, 2, 0)
        return after * scale, along_state * (scale[:, None] / scale), along_command * (scale[:, None] / self._reach)


def _terms(states: np.ndarray, commands: np.ndarray) -> np.ndarray:
    """For each row and each part of u: its products with x, itself, its jumps and its bends."""
    each = commands[..., None]
    beyond = each - KNOTS
    return np.concatenate([each * states[:, None], each, np.tanh(beyond / JUMP_WIDTH), np.abs(beyond)], axis=-1)
