"""Turns ways that are merely clear into the quickest trajectories near them, and those into paths."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from apg_ros.adaptation.timing import Stretch, TimedPath, timed
from apg_ros.arm.kinematics import ACCELERATION, SPEED
from apg_ros.arm.least_squares import LevenbergMarquardt, Quadratic
from apg_ros.arm.robot import TICK
from apg_ros.arm.speed_profile import least_times
from apg_ros.arm.time_optimal import Terms, evaluate
from apg_ros.dynamics.response import DELAY
from apg_ros.reach.joint_path import BRISKEST, JointPath, moves_on
from apg_ros.reach.situation import Situation
from apg_ros.safety.envelope import DELAY_AFTER, HELD, PACE, WEAKEST_BRAKING, bounds_around, stops_for

SEGMENTS = 14
FINE = 6  # samples of a path in each
ACCELERATION_SHARE = 0.95  # of the acceleration limits that is planned with; the feedback needs the rest
TOOL_SHARE = 0.88
RESERVE = 0.006  # m beyond the guard's margin, for what lies between two samples
ROOM_WEIGHT = 1.5  # s, for touching something all the way, at a cost.obstacle of 1
ADDED_WEIGHT = 20.0  # s per unit of the added tasks' mean cost
FIXED_SPEED = 1000.0  # s³/rad²: the weight that pins an end's speed
SLOWER_GUESS = 1.5  # times the least possible time
DAMPING = 8.0
LIMIT_WEIGHT = 0.25  # s


class Stage(NamedTuple):
    """Of the optimisation. A low power finds its way quickly, and a high one then makes full use of the limits."""

    iterations: int
    power: int
    samples: float  # a segment, at which the gaps are measured


@dataclass(frozen=True, eq=False)
class End:
    """How a trajectory begins or ends: at a straight ``stretch``, or else at a pose with a given velocity."""

    pose: np.ndarray  # rad
    velocity: np.ndarray  # rad/s; with a stretch, the most that it allows
    stretch: Stretch | None = None

    @property
    def speed(self) -> float:
        return float(np.linalg.norm(self.velocity))

    @property
    def heading(self) -> np.ndarray:
        return self.velocity / self.speed if self.speed else np.eye(len(self.pose))[0]

    def speed_weight(self, limits: np.ndarray) -> float:
        """The time that its stretch loses for each (rad/s)² by which this is passed too slowly, s³/rad²."""
        if self.stretch is None:
            return FIXED_SPEED
        return float(np.abs(self.heading / limits[ACCELERATION]).max() / (2 * self.speed))


class Trajectories:
    """Some that begin alike, each along one of ``ways`` to its own of ``ends``. They are kept with the best first."""

    def __init__(
        self, situation: Situation, response: np.ndarray, first: End, ways: Sequence[np.ndarray], ends: Sequence[End]
    ) -> None:
        self._situation = situation
        self._response = response
        self._first = first
        self.ends = list(ends)
        self._terms = _terms(situation, response)
        self._points = np.array([_guess(self._terms.limits, way) for way in ways])

    def improve(self, stages: Sequence[Stage], keep: int) -> None:
        """Go through ``stages``, and then ``keep`` only so many trajectories."""
        limits = self._terms.limits
        pairs = [(self._first, last) for last in self.ends]
        ends = np.array([[(end.pose, end.heading) for end in pair] for pair in pairs])
        paces = np.array([[(end.speed, end.speed_weight(limits)) for end in pair] for pair in pairs])

        def quadratic(terms: Terms, moments: np.ndarray, points: np.ndarray) -> Quadratic:
            total = Quadratic(points, *evaluate(self._situation.world, terms, moments, ends, paces, points))
            if self._situation.settings.task.active:
                self._add_added_tasks(total)
            return total

        for iterations, power, samples in stages:
            moments = (np.arange(round(samples * SEGMENTS)) + 0.5) / samples
            terms = self._terms._replace(power=power)
            solver = LevenbergMarquardt(partial(quadratic, terms, moments), self._points, DAMPING)
            for _ in range(iterations):
                solver.step()
            self._points = solver.best.points
        approaches = [last.stretch.duration(last.speed) if last.stretch else 0.0 for last in self.ends]
        order = (solver.best.costs + approaches).argsort()[:keep]
        self._points = solver.best.points[order]
        self.ends = [self.ends[index] for index in order]

    def paths(self, number: int) -> Iterator[TimedPath]:
        """One of them, with its straight stretches: as it is, and then slowed wherever the guard would step in."""
        limits = self._terms.limits
        controls = self._points[number, :-1].reshape(SEGMENTS + 2, -1)
        step = np.exp(self._points[number, -1])
        # The limits are only costs, and so may have been passed a little.
        too_fast = np.abs(np.diff(controls, axis=0) / (step * limits[SPEED])).max()
        too_sharp = np.abs(np.diff(controls, 2, axis=0) / (step**2 * limits[ACCELERATION])).max()
        step *= max(1.0, too_fast, np.sqrt(too_sharp * ACCELERATION_SHARE))
        shares, rates = _basis(FINE * SEGMENTS + 1)
        poses = shares @ controls
        speeds = np.linalg.norm(rates @ controls, axis=1) / step
        first = self._first
        last = self.ends[number]
        poses[[0, -1]] = first.pose, last.pose
        slow = np.zeros(len(poses), bool)
        duration = SEGMENTS * step
        if first.stretch:
            duration += first.stretch.duration(0.0, speeds[0])
            poses = np.vstack([first.stretch.poses[:-1], poses])
            slow = np.r_[np.ones(len(poses) - len(slow) + 1, bool), slow[1:]]
            speeds = np.r_[first.stretch.speeds(speeds[0])[:-1], speeds]
        else:
            speeds[0] = max(speeds[:2])  # so that an arm at rest need not creep off
        if last.stretch:
            duration += last.stretch.duration(speeds[-1])
            poses = np.vstack([poses, last.stretch.poses[1:]])
            slow = np.r_[slow[:-1], np.ones(len(last.stretch.poses), bool)]
            speeds = np.r_[speeds, last.stretch.speeds()[1:]]
        moving = moves_on(poses)
        if moving.sum() >= 3 and not self._situation.settings.task.active:
            yield TimedPath(JointPath(poses[moving], speeds[moving]), float(duration))
        yield timed(self._situation, self._response, poses, slow)

    def _add_added_tasks(self, total: Quadratic) -> None:
        """Their cost at rest shapes the path. What they ask of its speed is left to ``timed``."""
        shares, _ = _basis(2 * SEGMENTS)
        curves = len(total.points)
        poses = shares @ total.points[:, :-1].reshape(curves, SEGMENTS + 2, -1)
        costs, slopes = self._situation.added_cost_at_rest(poses)
        rows = (shares[:, :, None] * slopes[:, :, None]).reshape(curves, len(shares), -1)
        weight = ADDED_WEIGHT / len(shares)
        total.costs[:] += weight * costs.sum(axis=1)
        total.gradients[:, :-1] += weight * rows.sum(axis=1)
        total.hessians[:, :-1, :-1] += weight * rows.transpose(0, 2, 1) @ (rows / (np.abs(costs)[..., None] + 1e-3))


def _terms(situation: Situation, response: np.ndarray) -> Terms:
    settings = situation.settings
    world = situation.world
    limits = situation.detour_limits.copy()
    limits[ACCELERATION] = ACCELERATION_SHARE * np.minimum(limits[ACCELERATION], BRISKEST)
    guarded = stops_for(bounds_around(response), settings.guard.reaction)
    delays = guarded[:, DELAY_AFTER] - response[0, DELAY] + guarded[:, HELD] + 1 / guarded[:, PACE] - 1
    late, early = TICK * delays[:2]
    weak = WEAKEST_BRAKING
    # The corners of the guard's stops. Joints brake at their own rates, so one that is over soon can be the worst.
    stops = [(late, weak, 1), (0, weak, 1), (late, weak, 0.25), (early, 1, 1), (0, weak, 0.4), (late, 1, 1)]
    stops += [(late, weak, 0.6)]
    return Terms(
        limits=limits,
        stops=np.array(stops),
        tool_speed=TOOL_SHARE * world.tool_speed,
        gap=settings.guard.margin + RESERVE,
        room=settings.guard.margin + settings.cost.margin,
        room_weight=ROOM_WEIGHT * settings.cost.obstacle,
        power=2,
        limit_weight=LIMIT_WEIGHT,
    )


def _guess(limits: np.ndarray, way: np.ndarray) -> np.ndarray:
    """The point of a trajectory that runs along the corners of ``way``, speeding up and then slowing down."""
    legs = np.diff(way, axis=0)
    marks = np.r_[0, np.square(least_times(limits, legs)).cumsum()]
    time = np.r_[0, np.linspace(0, 1, SEGMENTS), 1]
    reached = marks[-1] * time**2 * (3 - 2 * time)
    controls = np.column_stack([np.interp(reached, marks, joint) for joint in way.T])
    duration = SLOWER_GUESS * least_times(limits, np.abs(legs).sum(axis=0, keepdims=True))[0]
    return np.append(controls, np.log(max(duration, 0.5) / SEGMENTS))


@cache
def _basis(samples: int) -> tuple[np.ndarray, np.ndarray]:
    """At evenly spaced moments, each control point's share of the pose, and of its change over a segment."""
    offsets = np.linspace(0, SEGMENTS, samples)[:, None] + 0.5 - np.arange(SEGMENTS + 2)
    near = np.abs(offsets) < 0.5
    rest = np.maximum(1.5 - np.abs(offsets), 0)
    return np.where(near, 0.75 - offsets**2, rest**2 / 2), np.where(near, -2 * offsets, -np.sign(offsets) * rest)
