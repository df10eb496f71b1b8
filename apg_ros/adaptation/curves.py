"""Bends smooth curves in joint space clear of the obstacles, many at once, while keeping them quick."""

from collections.abc import Callable, Sequence

import numpy as np

from apg_ros.arm.geometry import crowding
from apg_ros.arm.kinematics import ACCELERATION
from apg_ros.arm.least_squares import LevenbergMarquardt, Quadratic
from apg_ros.reach.situation import Situation

EndCost = Callable[[np.ndarray], Quadratic]  # of the poses in which the curves end


def spline_basis(samples: int, points: int) -> np.ndarray:
    """Each control point's share of a clamped cubic B-spline at evenly spaced times, by de Boor's recursion."""
    knots = np.linspace(-3, points, points + 4).clip(0, points - 3)
    time = np.linspace(0, points - 3 - 1e-9, samples)[:, None]
    basis = ((knots[:-1] <= time) & (time < knots[1:])).astype(float)
    for degree in 1, 2, 3:
        rising = (time - knots[:-degree]) / np.maximum(knots[degree:] - knots[:-degree], 1e-9)
        basis = rising[:, :-1] * basis[:, :-1] + (1 - rising[:, 1:]) * basis[:, 1:]
    return basis


def bending_of(basis: np.ndarray) -> np.ndarray:
    """A curve's mean squared acceleration, as a quadratic form in its control points. ``basis`` is evenly spaced."""
    curvature = np.diff(basis, 2, axis=0) * (len(basis) - 1) ** 2
    return curvature.T @ curvature / len(curvature)


class CurveCost:
    """A curve's duration, crowding and ``end_costs``, in s. Its samples are ``start + basis @ control points``.

    ``weights`` are each sample's, in s per unit of crowding.
    """

    def __init__(
        self,
        situation: Situation,
        start: np.ndarray,
        basis: np.ndarray,
        bending: np.ndarray,
        weights: np.ndarray,
        end_costs: Sequence[EndCost] = (),
    ) -> None:
        self._situation = situation
        self._start = start
        self._basis = basis
        self._basis_products = (basis[:, :, None] * basis[:, None, :]).reshape(len(basis), -1)
        # The wrist accelerates so well that its speed limit binds first; 1 rad/s² stands in for that.
        self._stiffness = np.kron(bending, np.diag(3 / np.minimum(situation.world.limits[ACCELERATION], 1) ** 2))
        self._sample_weights = weights
        self._end_costs = end_costs

    def minimise(self, controls: np.ndarray, iterations: int) -> tuple[np.ndarray, np.ndarray]:
        """Better control points, (curves, points, joints), and the curves' numbers, from the best to the worst."""
        solver = LevenbergMarquardt(self._evaluate, controls.reshape(len(controls), -1), damping=1.0)
        for _ in range(iterations):
            solver.step()
        return solver.best.points.reshape(controls.shape), solver.best.costs.argsort()

    def _evaluate(self, controls: np.ndarray) -> Quadratic:
        """For a flat row of control points for each curve."""
        curves = len(controls)
        joints = len(self._start)
        samples, points = self._basis.shape
        poses = self._start + self._basis @ controls.reshape(curves, points, joints)
        bend = controls @ self._stiffness
        durations = ((bend * controls).sum(axis=1) + 1) ** 0.25  # at the acceleration limits, time goes as this root

        # The costs at the samples, with their gradients and Hessians along each sample's own pose.
        crowded, gradients, hessians = self._crowding(poses, durations)
        costs = durations + crowded
        ends = poses[:, -1].copy()
        for end_cost in self._end_costs:
            term = end_cost(ends)
            costs += term.costs
            gradients[:, -1] += term.gradients
            hessians[:, -1] += term.hessians

        # The chain rule carries those to the control points, where the duration's own slopes are added.
        along_bend = (0.5 / durations**3)[:, None]
        gradient = (self._basis.T @ gradients).reshape(curves, -1) + along_bend * bend
        blocks = self._basis_products.T @ hessians.reshape(curves, samples, -1)
        blocks = blocks.reshape(curves, points, points, joints, joints).transpose(0, 1, 3, 2, 4)
        hessian = blocks.reshape(curves, *self._stiffness.shape) + along_bend[..., None] * self._stiffness
        return Quadratic(controls, costs, gradient, hessian)

    def _crowding(self, poses: np.ndarray, durations: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each curve's cost of obstacles and added tasks, and its gradient and Hessian at each of ``poses``."""
        situation = self._situation
        settings = situation.settings
        curves, samples, joints = poses.shape
        rows = poses.reshape(-1, joints)
        times = np.outer(durations / situation.usual_pace**0.5, np.arange(1, samples + 1) / samples).ravel()
        margin = settings.guard.margin + settings.cost.margin
        costs, gradients, hessians = crowding(situation.world, rows, times, margin)
        if settings.task.active:  # their cost at rest, as one more squared residual
            added, slopes = situation.added_cost_at_rest(rows)
            costs += added
            gradients += slopes
            hessians += slopes[:, :, None] * slopes[:, None] / (np.abs(added)[:, None, None] + 1e-3)
        weights = self._sample_weights
        return (
            costs.reshape(curves, samples) @ weights,
            gradients.reshape(poses.shape) * weights[:, None],
            hessians.reshape(*poses.shape, joints) * weights[:, None, None],
        )
