"""The damped solvers."""

import numpy as np
import pytest

from apg_ros.arm.least_squares import LONGEST_STEP, LevenbergMarquardt, Quadratic, damped_least_squares


def test_damped_least_squares_is_ridge_regression_even_at_a_singular_pose():
    random = np.random.default_rng(0)
    jacobians = random.normal(size=(4, 3, 6))
    jacobians[0, 2] = jacobians[0, 1]
    wanted = random.normal(size=(4, 3, 1))
    ridge = np.linalg.solve(
        jacobians.swapaxes(1, 2) @ jacobians + 0.1**2 * np.eye(6), jacobians.swapaxes(1, 2) @ wanted
    )
    assert damped_least_squares(jacobians, wanted, 0.1) == pytest.approx(ridge)
    inverses = damped_least_squares(jacobians, np.eye(jacobians.shape[1])[None], 0.1)  # one wish for all the arms
    assert inverses @ wanted == pytest.approx(ridge)


def off_the_unit_circle(points):
    residuals = np.square(points).sum(axis=1) - 1
    return Quadratic(points, residuals**2, 4 * residuals[:, None] * points, 8 * points[:, :, None] * points[:, None])


def test_levenberg_marquardt_descends_from_each_guess_in_short_steps():
    guesses = np.array([[3.0, 4.0], [0.05, 0.0], [-1.0, 1.0]])
    solver = LevenbergMarquardt(off_the_unit_circle, guesses, damping=1.0)
    for _ in range(25):
        points = solver.best.points.copy()
        costs = solver.best.costs.copy()
        solver.step()
        assert np.abs(solver.best.points - points).max() <= LONGEST_STEP + 1e-12
        assert (solver.best.costs <= costs).all()
    assert solver.best.points == pytest.approx(np.array([[0.6, 0.8], [1, 0], [-(0.5**0.5), 0.5**0.5]]), abs=1e-5)
    assert guesses[0].tolist() == [3, 4]
