"""The two damped solvers that the inverse kinematics and the searches share. Each works on many problems at once."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

LONGEST_STEP = 0.5  # rad: the most that a joint moves in one iteration
AFTER_SUCCESS = 0.4  # factor on the damping after a step that lowers the cost
AFTER_FAILURE = 6  # and after one that does not


def damped_least_squares(jacobians: np.ndarray, wanted: np.ndarray, damping: float) -> np.ndarray:
    """Jᵀ (J Jᵀ + λ² I)⁻¹ v: joint motions (arms, joints, k) for the tool's, ``wanted`` (arms, n, k). λ is in m."""
    transposed = jacobians.transpose(0, 2, 1)
    square = jacobians @ transposed + damping**2 * np.eye(jacobians.shape[1])
    return transposed @ np.linalg.solve(square, wanted)


class Quadratic(NamedTuple):
    """A cost to second order, around each of some points."""

    points: np.ndarray  # (problems, n) rad
    costs: np.ndarray  # (problems,)
    gradients: np.ndarray  # (problems, n)
    hessians: np.ndarray  # (problems, n, n)


class LevenbergMarquardt:
    """Minimises the cost that ``evaluate`` gives from each row of ``guesses``, each with a damping of its own."""

    def __init__(self, evaluate: Callable[[np.ndarray], Quadratic], guesses: np.ndarray, damping: float) -> None:
        self._evaluate = evaluate
        self._damping = np.full(len(guesses), damping)
        self.best = evaluate(guesses.copy())

    def step(self) -> None:
        best = self.best
        damped = best.hessians + self._damping[:, None, None] * np.eye(best.points.shape[1])
        steps = np.linalg.solve(damped, best.gradients[..., None])[..., 0]
        steps /= np.maximum(np.abs(steps).max(axis=1, keepdims=True) / LONGEST_STEP, 1)
        tried = self._evaluate(best.points - steps)
        better = tried.costs < best.costs
        for kept, new in zip(best, tried, strict=True):
            kept[better] = new[better]
        self._damping *= np.where(better, AFTER_SUCCESS, AFTER_FAILURE)
