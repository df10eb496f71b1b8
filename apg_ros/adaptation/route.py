"""Searches for a smooth way through, as a first guess for the learner.

Gradient descent on the actor only finds the way that is nearest to the policy's, which is often a dead end behind a
wall. So many Bézier curves in joint space are bent clear of the obstacles at once, and the quickest is taken.
"""

from dataclasses import dataclass
from functools import partial
from math import comb

import numpy as np

from apg_ros.adaptation.curves import CurveCost, EndCost, bending_of
from apg_ros.adaptation.timing import SLOWDOWNS, best_slowdown, times_along
from apg_ros.arm.geometry import clearance
from apg_ros.arm.kinematics import ACCELERATION, SPEED, link_frames, tool_position
from apg_ros.arm.least_squares import Quadratic
from apg_ros.arm.speed_profile import speed_profile
from apg_ros.reach.joint_path import BRISKEST, lengths_along, moves_on, tangents_of
from apg_ros.reach.situation import Situation
from apg_ros.tasks.costs import free_speed

DEGREE = 7
GOAL_WEIGHT = 20_000.0  # s per m²
CROWDING_WEIGHT = 12.0  # s per unit of mean crowding
TURN_WEIGHT = 10.0  # s per rad²
LONGEST_ROUTE = 8.0  # s, beyond which it is not slowed down
GENTLE = 0.75  # share of the acceleration limits around a slow zone: a network follows less closely than a path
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
WEIGHTS = CROWDING_WEIGHT / len(COARSE) * np.r_[np.ones(len(COARSE) - 1), 4]  # the arm lingers at the end
BENDING = bending_of(FINE)
STRAIGHT = np.append(-np.linalg.solve(BENDING[:-1, :-1], BENDING[:-1, -1]), 1)  # the gentlest way to a given end


@dataclass(frozen=True, eq=False)
class Route:
    poses: np.ndarray  # (samples, joints) rad, evenly spaced in time
    duration: float  # s

    @classmethod
    def through(cls, poses: np.ndarray, times: np.ndarray, duration: float) -> "Route":
        """The first ``duration`` s of ``poses``, which are passed at ``times``, s."""
        even = np.linspace(0, duration, len(FINE))
        return cls(np.column_stack([np.interp(even, times, joint) for joint in poses.T]), float(duration))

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
    end_costs: list[EndCost] = [partial(_miss, situation)]
    if situation.minds_orientation and exploration < 2:
        end_costs.append(partial(_turn, situation, policy_end, TURN_WEIGHT * (2 - exploration)))

    # First only where to end, as offsets from the start: each guess is a curve of one control point and one sample.
    scatter = exploration * np.linspace(0, 1, 2 * count)[:, None] * spread
    ends = (policy_end - start + scatter * random.normal(size=scatter.shape))[:, None]
    straight_bending = np.full((1, 1), STRAIGHT @ BENDING @ STRAIGHT)
    end_cost = CurveCost(situation, start, np.ones((1, 1)), straight_bending, WEIGHTS[-1:], end_costs)
    ends, order = end_cost.minimise(ends, iterations=8)
    ends = ends[order[:count]]
    if exploration > FAR_AFIELD:  # the goal may be open only to a quite different posture, such as over the arm's back
        others = situation.task.end_poses(situation.world, settings.guard.margin, random) - start
        others = others[np.square(others / spread).sum(axis=1).argsort()[: count // 2]]
        ends[count - len(others) :, 0] = others

    # Then whole curves to those ends, each with two random swerves. The best third are refined.
    controls = STRAIGHT[:, None] * ends
    swerves = exploration * spread * random.normal(size=(count, 2, len(start))) * random.uniform(0, 1, (count, 1, 1))
    controls[:, :-1] += SWERVE_SHARES @ swerves
    curve_cost = CurveCost(situation, start, COARSE, BENDING, WEIGHTS, end_costs)
    controls, order = curve_cost.minimise(controls, iterations=8)
    controls, order = curve_cost.minimise(controls[order[: max(count // 3, 2)]], iterations=12)

    routes = [_timed(situation, poses) for poses in start + FINE @ controls[order]]
    return [route for route in routes if _is_open(situation, route)]


def _is_open(situation: Situation, route: Route) -> bool:
    """Whether it ends at the goal, and keeps the guard's margin, or as much of that as its start does."""
    times = np.linspace(0, route.duration, len(route.poses))
    gaps, _ = clearance(situation.world, route.poses, situation.settings.guard.margin, times)
    miss = situation.distance(route.poses[-1:])[0]
    return bool(gaps.min() >= gaps[0] - 1e-3 and miss < situation.settings.reach.tolerance / 2)


def _timed(situation: Situation, poses: np.ndarray) -> Route:
    """A curve's ``poses``, as quickly as the limits allow and the added tasks favour."""
    route = Route(poses, _least_duration(situation, poses))
    if situation.settings.task.slow_zone:
        route = _slowed_in_zone(situation, route)
    durations = np.minimum(route.duration * SLOWDOWNS, max(route.duration, LONGEST_ROUTE))
    return Route(route.poses, best_slowdown(situation, route.poses, durations))


def _slowed_in_zone(situation: Situation, route: Route) -> Route:
    """It brakes in time for the slow zone, and goes as before elsewhere."""
    world = situation.world
    poses = route.poses[moves_on(route.poses)]
    if len(poses) < 3:
        return route
    lengths = lengths_along(poses)
    tangents = tangents_of(poses)
    tools, jacobians = tool_position(world, poses)
    levers = np.linalg.norm(jacobians @ tangents[..., None], axis=(1, 2))
    own = np.gradient(lengths, route.duration / (len(route.poses) - 1))
    ceilings = np.minimum(own, free_speed(situation.settings.task, tools)[0] / np.maximum(levers, 1e-6))
    turning = np.gradient(tangents, lengths, axis=0)
    gentle = GENTLE * np.minimum(world.limits[ACCELERATION], BRISKEST)
    speeds = speed_profile(lengths, tangents, turning, ceilings, gentle, 0.0, 0.0)[1]
    times = times_along(lengths, speeds)
    return Route.through(poses, times, times[-1])


def _least_duration(situation: Situation, poses: np.ndarray) -> float:
    """In which the limits let the arm run through ``poses`` evenly, s."""
    world = situation.world
    steps = len(poses) - 1
    # The durations that the joints' speed and the tool's call for, and the squares of those that acceleration does.
    joints = np.abs(np.diff(poses, axis=0)) * steps / situation.detour_limits[SPEED]
    tool = np.linalg.norm(np.diff(tool_position(world, poses)[0], axis=0), axis=1) * steps / world.tool_speed
    turns = np.abs(np.diff(poses, 2, axis=0)) * steps**2 / world.limits[ACCELERATION]
    return float(max(joints.max(), tool.max(), 0.9 * np.sqrt(turns.max()), 0.5))


def _miss(situation: Situation, ends: np.ndarray) -> Quadratic:
    """The task's squared residual."""
    miss, jacobians = situation.task.residual(situation.world, ends)
    return Quadratic(
        ends,
        GOAL_WEIGHT * np.square(miss).sum(axis=1),
        2 * GOAL_WEIGHT * (miss[:, None] @ jacobians)[:, 0],
        2 * GOAL_WEIGHT * jacobians.transpose(0, 2, 1) @ jacobians,
    )


def _turn(situation: Situation, policy_end: np.ndarray, weight: float, ends: np.ndarray) -> Quadratic:
    """About the squared angle from the rotation in which the policy leaves the last link."""
    wanted = link_frames(situation.world, policy_end[None].copy())[:, -1, :, :3]
    frames = link_frames(situation.world, ends)
    rotations = frames[:, -1, :, :3]
    joint_axes = frames[:, 1:, :, 2]
    torque = np.cross(wanted, rotations, axis=-2).sum(axis=2, keepdims=True)
    return Quadratic(
        ends,
        weight * np.square(rotations - wanted).sum(axis=(1, 2)) / 2,
        weight * (joint_axes @ torque)[..., 0],
        2 * weight * joint_axes @ joint_axes.transpose(0, 2, 1),
    )
