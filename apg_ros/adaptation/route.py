"""Searches for a smooth way through, as a first guess for the learner.

Gradient descent on the adapter only finds the way that is nearest to the policy's, which is often a dead end behind a
wall. So many Bézier curves in joint space are bent clear of the obstacles at once, and the quickest is taken.
"""

from dataclasses import dataclass
from functools import partial
from math import comb

import numpy as np

from apg_ros.arm.geometry import clearance, crowding
from apg_ros.arm.inverse_kinematics import goal_poses
from apg_ros.arm.kinematics import ACCELERATION, SPEED, link_frames, tool_position
from apg_ros.reach.situation import Situation

DEGREE = 7
GOAL_WEIGHT, CROWDING_WEIGHT = 20_000.0, 12.0  # s per m², and s per unit of mean crowding
TURN_WEIGHT = 10.0  # s per rad²
LEISURE, LONGEST_ROUTE = np.geomspace(1, 4, 9), 8.0  # factors on the least duration that are tried, and s at most
FAR_AFIELD = 1.4  # the boldness from which guesses also end far from the policy


def _basis(samples: int) -> np.ndarray:
    """Each free control point's share of the curve, with a row for each of some evenly spaced times.

    Both ends are doubled, so that the arm starts and ends at rest, and the start is given.
    """
    time, order = np.linspace(0, 1, samples)[:, None], np.arange(DEGREE + 1)
    bernstein = np.array([comb(DEGREE, k) for k in order]) * time**order * (1 - time) ** (DEGREE - order)
    return np.column_stack([bernstein[:, 2:-2], bernstein[:, -2:].sum(axis=1)])


COARSE, FINE = _basis(25)[1:], _basis(96)
_CURVATURE = np.diff(FINE, 2, axis=0) * (len(FINE) - 1) ** 2
BENDING = _CURVATURE.T @ _CURVATURE / len(_CURVATURE)
STRAIGHT = np.append(-np.linalg.solve(BENDING[:-1, :-1], BENDING[:-1, -1]), 1)  # the gentlest way to a given end


@dataclass(frozen=True, eq=False)
class Route:
    poses: np.ndarray  # (samples, 6) rad, evenly spaced in time
    duration: float  # s

    def follow(self, poses: np.ndarray, velocities: np.ndarray, lead: float) -> np.ndarray:
        """Velocities, rad/s, that draw arms onto the route and along it, when they take ``lead`` s to take effect."""
        interval = self.duration / (len(self.poses) - 1)
        speeds = np.gradient(self.poses, interval, axis=0)
        speeds[-1] = 0
        marks = np.hstack([self.poses, 0.5 * speeds])
        nearest = (np.square(marks).sum(axis=1) - 2 * np.hstack([poses, 0.5 * velocities]) @ marks.T).argmin(axis=1)
        later = np.minimum(nearest + round(lead / interval), len(speeds) - 1)
        return speeds[later] + 1.8 * (self.poses[nearest] - poses)


def find_routes(
    situation: Situation, start: np.ndarray, policy_end: np.ndarray, exploration: float, random: np.random.Generator
) -> list[Route]:
    """Routes that are clear from ``start`` to the goal, best first. Guesses gather round where the policy ends."""
    count, world = situation.settings.learner.routes, situation.world
    if not count:
        return []
    spread = situation.robot.route_spread
    daring = exploration * np.linspace(0, 1, 2 * count)[:, None] * spread
    ends = (policy_end - start + daring * random.normal(size=daring.shape))[:, None]
    # A policy that is told an orientation ends with the tool turned as it means to. So does a route, unless it is hard.
    turn_weight = TURN_WEIGHT * max(2 - exploration, 0) * situation.minds_orientation
    descend = partial(_descend, situation, start, policy_end, turn_weight)
    ends, costs = descend(ends, np.ones((1, 1)), STRAIGHT @ BENDING @ STRAIGHT * np.ones((1, 1)), 8)
    ends = ends[costs.argsort()[:count]]
    if exploration > FAR_AFIELD:  # the goal may be open only to a quite different posture, such as over the arm's back
        others = goal_poses(world, situation.goal.position, situation.settings.guard.margin, random) - start
        others = others[np.square(others / spread).sum(axis=1).argsort()[: count // 2]]
        ends[count - len(others) :, 0] = others
    controls = STRAIGHT[:, None] * ends
    swerves = exploration * spread * random.normal(size=(count, 2, len(start))) * random.uniform(0, 1, (count, 1, 1))
    controls[:, :-1] += np.array([[1, 0], [1, 0.5], [0.5, 1], [0, 1]]) @ swerves
    controls, costs = descend(controls, COARSE, BENDING, 8)
    controls, costs = descend(controls[costs.argsort()[: max(count // 3, 2)]], COARSE, BENDING, 12)

    routes = []
    for poses in start + FINE @ controls[costs.argsort()]:
        duration = _duration(situation, poses)
        gaps = clearance(world, poses, situation.settings.guard.margin, np.linspace(0, duration, len(poses)))[0]
        if gaps.min() >= gaps[0] - 1e-3 and situation.distance(poses[-1:])[0] < situation.settings.reach.tolerance / 2:
            routes.append(Route(poses, duration))
    return routes


def _duration(situation: Situation, poses: np.ndarray) -> float:
    """The time in which to run through ``poses`` evenly, s: the least that the limits and the added tasks favour."""
    world, steps = situation.world, len(poses) - 1
    joints = np.abs(np.diff(poses, axis=0)) * steps / situation.detour_limits[SPEED]
    tool = np.linalg.norm(np.diff(tool_position(world, poses)[0], axis=0), axis=1) * steps / world.tool_speed
    turns = np.abs(np.diff(poses, 2, axis=0)) * steps**2 / world.limits[ACCELERATION]
    least = max(joints.max(), tool.max(), 0.9 * np.sqrt(turns.max()), 0.5)
    durations = np.minimum(least * LEISURE, max(least, LONGEST_ROUTE))
    penalties = situation.penalties(poses[:, None].repeat(len(durations), axis=1), durations / steps, durations)
    return float(durations[(durations + penalties).argmin()])


def _descend(
    situation: Situation,
    start: np.ndarray,
    policy_end: np.ndarray,
    turn_weight: float,
    controls: np.ndarray,
    basis: np.ndarray,
    bending: np.ndarray,
    steps: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Levenberg-Marquardt on each curve's duration, crowding and miss of the goal. Returns the curves and costs."""
    joints = len(start)
    world, settings, curves = situation.world, situation.settings, len(controls)
    # The wrist accelerates so well that its speed limit binds first; 1 rad/s² stands in for that.
    stiffness = np.kron(bending, np.diag(3 / np.minimum(world.limits[ACCELERATION], 1) ** 2))
    emphasis = np.full(len(basis), CROWDING_WEIGHT / len(COARSE))
    emphasis[-1] *= 4  # the arm lingers there
    outer = (basis[:, :, None] * basis[:, None, :]).reshape(len(basis), -1)
    wanted = link_frames(world, policy_end[None].copy())[:, -1, :, :3]

    def evaluate(flat: np.ndarray) -> list[np.ndarray]:
        poses = start + basis @ flat.reshape(curves, -1, joints)
        bend = flat @ stiffness
        duration = ((bend * flat).sum(axis=1) + 1) ** 0.25  # at the acceleration limits, time goes as this root
        times = np.outer(duration / situation.pace**0.5, np.arange(1, len(basis) + 1) / len(basis)).ravel()
        crowded, pull, curve = crowding(
            world, poses.reshape(-1, joints), times, settings.guard.margin + settings.cost.margin
        )
        if settings.task.active:  # their cost at rest, as one more squared residual
            added, (slope, *_) = situation.added_cost(np.array([poses, *[0 * poses] * 3]).reshape(4, -1, joints))
            crowded, pull = crowded + added, pull + slope
            curve += slope[:, :, None] * slope[:, None] / (np.abs(added)[:, None, None] + 1e-3)
        pull = pull.reshape(poses.shape) * emphasis[:, None]
        curve = curve.reshape(*poses.shape, joints) * emphasis[:, None, None]
        miss, jacobians = situation.task.residual(world, poses[:, -1].copy())
        pull[:, -1] += 2 * GOAL_WEIGHT * (miss[:, None] @ jacobians)[:, 0]
        curve[:, -1] += 2 * GOAL_WEIGHT * jacobians.transpose(0, 2, 1) @ jacobians
        hurry = (0.5 / duration**3)[:, None]
        cost = duration + crowded.reshape(curves, -1) @ emphasis + GOAL_WEIGHT * np.square(miss).sum(axis=1)
        if turn_weight:
            frames = link_frames(world, poses[:, -1].copy())
            turned, axes = frames[:, -1, :, :3], frames[:, 1:, :, 2]
            cost += turn_weight * np.square(turned - wanted).sum(axis=(1, 2)) / 2  # about the squared angle
            pull[:, -1] += turn_weight * (axes @ np.cross(wanted, turned, axis=-2).sum(axis=2, keepdims=True))[..., 0]
            curve[:, -1] += 2 * turn_weight * axes @ axes.transpose(0, 2, 1)
        blocks = (outer.T @ curve.reshape(curves, len(basis), -1)).reshape(curves, *bending.shape, joints, joints)
        hessian = blocks.transpose(0, 1, 3, 2, 4).reshape(curves, *stiffness.shape) + hurry[..., None] * stiffness
        return [flat, cost, (basis.T @ pull).reshape(curves, -1) + hurry * bend, hessian]

    best, damping = evaluate(controls.reshape(curves, -1)), np.full(curves, 1.0)
    for _ in range(steps):
        flat, cost, gradient, hessian = best
        step = np.linalg.solve(hessian + damping[:, None, None] * np.eye(len(stiffness)), gradient[..., None])[..., 0]
        tried = evaluate(flat - step / np.maximum(np.abs(step).max(axis=1, keepdims=True) / 0.5, 1))
        better = tried[1] < cost
        for kept, new in zip(best, tried, strict=True):
            kept[better] = new[better]
        damping *= np.where(better, 0.4, 6)
    return best[0].reshape(controls.shape), best[1]
