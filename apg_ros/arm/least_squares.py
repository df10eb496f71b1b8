"""The two damped solvers that the inverse kinematics and the searches share. Each works on many problems at once."""

from collections.abc import Callable
from math import sqrt
from typing import NamedTuple

import numpy as np

from apg_ros.jit import inner_kernel, kernel

LONGEST_STEP = 0.5  # rad: the most that a joint moves in one iteration
AFTER_SUCCESS = 0.4  # factor on the damping after a step that lowers the cost
AFTER_FAILURE = 6  # and after one that does not


def damped_least_squares(jacobians: np.ndarray, wanted: np.ndarray, damping: float) -> np.ndarray:
    """Jᵀ (J Jᵀ + λ² I)⁻¹ v: joint motions (arms, joints, k) for the tool's, ``wanted`` (arms, n, k). λ is in m."""
    jacobians = np.ascontiguousarray(jacobians, float)
    wanted = np.broadcast_to(wanted, (*jacobians.shape[:2], wanted.shape[-1]))  # the kernel checks no bounds
    return _damped_least_squares(jacobians, np.array(wanted, float, order="C"), float(damping))


@kernel
def _damped_least_squares(jacobians: np.ndarray, wanted: np.ndarray, damping: float) -> np.ndarray:
    arms, rows, joints = jacobians.shape
    motions = np.zeros((arms, joints, wanted.shape[2]))
    square = np.empty((rows, rows))
    solution = np.empty(rows)
    for arm in range(arms):
        for row in range(rows):
            for other in range(row + 1):
                square[row, other] = damping * damping if row == other else 0.0
                for joint in range(joints):
                    square[row, other] += jacobians[arm, row, joint] * jacobians[arm, other, joint]
        _factorise(square)
        for column in range(wanted.shape[2]):
            for row in range(rows):
                solution[row] = wanted[arm, row, column]
            _substitute(square, solution)
            for row in range(rows):
                for joint in range(joints):
                    motions[arm, joint, column] += jacobians[arm, row, joint] * solution[row]
    return motions


@inner_kernel
def _factorise(matrix: np.ndarray) -> None:
    """Cholesky's factor, in place of the lower triangle. Zeros that begin a row are skipped, so a band is cheap.

    LAPACK's cost per call, and its taking the matrix to be full, would be most of a search's time.
    """
    for row in range(len(matrix)):
        first = 0
        while first < row and matrix[row, first] == 0:
            first += 1
        for column in range(first, row + 1):
            rest = matrix[row, column]
            for inner in range(first, column):
                rest -= matrix[row, inner] * matrix[column, inner]
            matrix[row, column] = rest / matrix[column, column] if column < row else sqrt(max(rest, 1e-300))


@inner_kernel
def _substitute(factor: np.ndarray, vector: np.ndarray) -> None:
    """Solve L Lᵀ x = ``vector``, in place."""
    for row in range(len(vector)):
        rest = vector[row]
        for column in range(row):
            rest -= factor[row, column] * vector[column]
        vector[row] = rest / factor[row, row]
    for row in range(len(vector) - 1, -1, -1):
        vector[row] /= factor[row, row]
        solved = vector[row]
        for column in range(row):
            vector[column] -= factor[row, column] * solved


@kernel
def _stepped(points: np.ndarray, gradients: np.ndarray, hessians: np.ndarray, dampings: np.ndarray) -> np.ndarray:
    """Each point, one damped Newton step on."""
    stepped = np.empty_like(points)
    for problem in range(len(points)):
        damped = hessians[problem].copy()
        step = gradients[problem].copy()
        for row in range(len(step)):
            damped[row, row] += dampings[problem]
        _factorise(damped)
        _substitute(damped, step)
        longest = LONGEST_STEP
        for row in range(len(step)):
            longest = max(longest, abs(step[row]))
        for row in range(len(step)):
            stepped[problem, row] = points[problem, row] - step[row] * LONGEST_STEP / longest
    return stepped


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
        points, _, gradients, hessians = map(np.ascontiguousarray, best)
        tried = self._evaluate(_stepped(points, gradients, hessians, self._damping))
        better = tried.costs < best.costs
        if better.all():
            self.best = tried
        elif better.any():
            for kept, new in zip(best, tried, strict=True):
                kept[better] = new[better]
        self._damping *= np.where(better, AFTER_SUCCESS, AFTER_FAILURE)
