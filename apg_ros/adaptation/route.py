"""Searches for a smooth way through, as a first guess for the learner.

Gradient descent on the actor only finds the way that is nearest to the policy's, which is often a dead end behind a
wall. So many Bézier curves in joint space are bent clear of the obstacles at once, and the quickest is taken.
"""

from dataclasses import dataclass
from math import comb

import numpy as np

from apg_ros.arm.geometry import clearance, crowding
from apg_ros.arm.kinematics import ACCELERATION, SPEED, link_frames, tool_position
from apg_ros.arm.least_squares import LevenbergMarquardt, Quadratic
from apg_ros.reach.situation import Situation

DEGREE = 7
GOAL_WEIGHT = 20_000.0  # s per m²
CROWDING_WEIGHT = 12.0  # s per unit of mean crowding
TURN_WEIGHT = 10.0  # s per rad²
SLOWDOWNS = np.geomspace(1, 4, 9)  # the factors on a route's least duration that are tried
LONGEST_ROUTE = 8.0  # s, beyond which it is not slowed down
FAR_AFIELD = 1.4  # the exploration from which guesses also end far from the policy
SWERVE_SHARES = np.array([[1, 0], [1, 0.5], [0.5, 1], [0, 1]])  # each inner control point's, of an early and a late one
FEEDBACK_GAIN = 1.8  # 1/s, onto the route


def _basis(samples: int) -> np.ndarray:
    """Each free control point's share of the curve, with a row for each of some evenly spaced times.

    Both ends are doubled, so that the arm starts and ends at rest, and the start is given.
    """
    time = np.linspace(0, 1, samples)[:, None]
    order = np.arange(DEGREE + 1)
    bernstein = np.array([comb(DEGREE, k) for k in order]) * time**order * (1 - time) ** (DEGREE - order)
    return np.column_stack([bernstein[:, 2:-2], bernstein[:, -2:].sum(axis=1)])


COARSE = _basis(25)[1:]  # for the search
FINE = _basis(96)  # for the routes that it gives
_CURVATURE = np.diff(FINE, 2, axis=0) * (len(FINE) - 1) ** 2
BENDING = _CURVATURE.T @ _CURVATURE / len(_CURVATURE)  # a curve's mean squared acceleration, as a quadratic form
STRAIGHT = np.append(-np.linalg.solve(BENDING[:-1, :-1], BENDING[:-1, -1]), 1)  # the gentlest way to a given end


@dataclass(frozen=True, eq=False)
class Route:
    poses: np.ndarray  # (samples, joints) rad, evenly spaced in time
    duration: float  # s

    def follow(self, poses: np.ndarray, velocities: np.ndarray, lead: float) -> np.ndarray:
        """Velocities, rad/s, that draw arms onto the route and along it, when they take ``lead`` s to take effect."""
        interval = self.duration / (len(self.poses) - 1)
        route_velocities = np.gradient(self.poses, interval, axis=0)
        route_velocities[-1] = 0
        # The nearest sample, in position and velocity together. An arm's own |x|² is the same for all, and left out.
        samples = np.hstack([self.poses, 0.5 * route_velocities])
        arms = np.hstack([poses, 0.5 * velocities])
        nearest = (np.square(samples).sum(axis=1) - 2 * arms @ samples.T).argmin(axis=1)
        later = np.minimum(nearest + round(lead / interval), len(samples) - 1)
        return route_velocities[later] + FEEDBACK_GAIN * (self.poses[nearest] - poses)


def find_routes(
    situation: Situation, start: np.ndarray, policy_end: np.ndarray, exploration: float, random: np.random.Generator
) -> list[Route]:
    """Routes that are clear from ``start`` to the goal, best first.

    Guesses gather round where the policy ends. ``exploration``, from 1 up, scales how far they scatter.
    """
    settings = situation.settings
    count = settings.learner.routes
    if not count:
        return []
    spread = situation.robot.route_spread
    # A policy that is told an orientation ends with the tool turned as it means to. So does a route, unless it is hard.
    turn_weight = TURN_WEIGHT * max(2 - exploration, 0) if situation.minds_orientation else 0.0

    # First only where to end, as offsets from the start: each guess is a curve of one control point and one sample.
    scatter = exploration * np.linspace(0, 1, 2 * count)[:, None] * spread
    ends = (policy_end - start + scatter * random.normal(size=scatter.shape))[:, None]
    straight_bending = np.full((1, 1), STRAIGHT @ BENDING @ STRAIGHT)
    end_cost = _CurveCost(situation, start, policy_end, turn_weight, np.ones((1, 1)), straight_bending)
    ends = end_cost.minimise(ends, iterations=8)[:count]
    if exploration > FAR_AFIELD:  # the goal may be open only to a quite different posture, such as over the arm's back
        others = situation.task.end_poses(situation.world, settings.guard.margin, random) - start
        others = others[np.square(others / spread).sum(axis=1).argsort()[: count // 2]]
        ends[count - len(others) :, 0] = others

    # Then whole curves to those ends, each with two random swerves. The best third are refined.
    controls = STRAIGHT[:, None] * ends
    swerves = exploration * spread * random.normal(size=(count, 2, len(start))) * random.uniform(0, 1, (count, 1, 1))
    controls[:, :-1] += SWERVE_SHARES @ swerves
    curve_cost = _CurveCost(situation, start, policy_end, turn_weight, COARSE, BENDING)
    controls = curve_cost.minimise(controls, iterations=8)[: max(count // 3, 2)]
    controls = curve_cost.minimise(controls, iterations=12)

    routes = [Route(poses, _duration(situation, poses)) for poses in start + FINE @ controls]
    return [route for route in routes if _is_open(situation, route)]


def _is_open(situation: Situation, route: Route) -> bool:
    """Whether it ends at the goal, and keeps the guard's margin, or as much of that as its start does."""
    times = np.linspace(0, route.duration, len(route.poses))
    gaps, _ = clearance(situation.world, route.poses, situation.settings.guard.margin, times)
    miss = situation.distance(route.poses[-1:])[0]
    return bool(gaps.min() >= gaps[0] - 1e-3 and miss < situation.settings.reach.tolerance / 2)


def _duration(situation: Situation, poses: np.ndarray) -> float:
    """The time in which to run through ``poses`` evenly, s: the least that the limits and the added tasks favour."""
    world = situation.world
    steps = len(poses) - 1
    # The durations that the joints' speed and the tool's call for, and the squares of those that acceleration does.
    joints = np.abs(np.diff(poses, axis=0)) * steps / situation.detour_limits[SPEED]
    tool = np.linalg.norm(np.diff(tool_position(world, poses)[0], axis=0), axis=1) * steps / world.tool_speed
    turns = np.abs(np.diff(poses, 2, axis=0)) * steps**2 / world.limits[ACCELERATION]
    least = max(joints.max(), tool.max(), 0.9 * np.sqrt(turns.max()), 0.5)
    durations = np.minimum(least * SLOWDOWNS, max(least, LONGEST_ROUTE))
    penalties = situation.penalties(poses[:, None].repeat(len(durations), axis=1), durations / steps, durations)
    return float(durations[(durations + penalties).argmin()])


class _CurveCost:
    """A curve's duration, crowding and miss of the goal, in s. Its samples are ``start + basis @ control points``."""

    def __init__(
        self,
        situation: Situation,
        start: np.ndarray,
        policy_end: np.ndarray,
        turn_weight: float,
        basis: np.ndarray,
        bending: np.ndarray,
    ) -> None:
        world = situation.world
        self._situation = situation
        self._start = start
        self._turn_weight = turn_weight
        self._basis = basis
        self._basis_products = (basis[:, :, None] * basis[:, None, :]).reshape(len(basis), -1)
        # The wrist accelerates so well that its speed limit binds first; 1 rad/s² stands in for that.
        self._stiffness = np.kron(bending, np.diag(3 / np.minimum(world.limits[ACCELERATION], 1) ** 2))
        self._sample_weights = np.full(len(basis), CROWDING_WEIGHT / len(COARSE))
        self._sample_weights[-1] *= 4  # the arm lingers there
        self._wanted_rotation = link_frames(world, policy_end[None].copy())[:, -1, :, :3]

    def minimise(self, controls: np.ndarray, iterations: int) -> np.ndarray:
        """Better control points, (curves, points, joints), with the best curve first."""
        solver = LevenbergMarquardt(self._evaluate, controls.reshape(len(controls), -1), damping=1.0)
        for _ in range(iterations):
            solver.step()
        return solver.best.points.reshape(controls.shape)[solver.best.costs.argsort()]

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
        at_ends = [self._miss(ends), self._turn(ends)] if self._turn_weight else [self._miss(ends)]
        for term in at_ends:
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
        times = np.outer(durations / situation.pace**0.5, np.arange(1, samples + 1) / samples).ravel()
        margin = settings.guard.margin + settings.cost.margin
        costs, gradients, hessians = crowding(situation.world, rows, times, margin)
        if settings.task.active:  # their cost at rest, as one more squared residual
            at_rest = np.zeros_like(rows)
            added, (slopes, *_) = situation.added_cost(np.array([rows, at_rest, at_rest, at_rest]))
            costs += added
            gradients += slopes
            hessians += slopes[:, :, None] * slopes[:, None] / (np.abs(added)[:, None, None] + 1e-3)
        weights = self._sample_weights
        return (
            costs.reshape(curves, samples) @ weights,
            gradients.reshape(poses.shape) * weights[:, None],
            hessians.reshape(*poses.shape, joints) * weights[:, None, None],
        )

    def _miss(self, ends: np.ndarray) -> Quadratic:
        """The task's squared residual."""
        miss, jacobians = self._situation.task.residual(self._situation.world, ends)
        return Quadratic(
            ends,
            GOAL_WEIGHT * np.square(miss).sum(axis=1),
            2 * GOAL_WEIGHT * (miss[:, None] @ jacobians)[:, 0],
            2 * GOAL_WEIGHT * jacobians.transpose(0, 2, 1) @ jacobians,
        )

    def _turn(self, ends: np.ndarray) -> Quadratic:
        """About the squared angle from the rotation in which the policy leaves the last link."""
        frames = link_frames(self._situation.world, ends)
        rotations = frames[:, -1, :, :3]
        joint_axes = frames[:, 1:, :, 2]
        torque = np.cross(self._wanted_rotation, rotations, axis=-2).sum(axis=2, keepdims=True)
        return Quadratic(
            ends,
            self._turn_weight * np.square(rotations - self._wanted_rotation).sum(axis=(1, 2)) / 2,
            self._turn_weight * (joint_axes @ torque)[..., 0],
            2 * self._turn_weight * joint_axes @ joint_axes.transpose(0, 2, 1),
        )
