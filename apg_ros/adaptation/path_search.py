"""The quickest path to a goal: a pose, joint angles, or a point if no network is ready around the policy.

Every posture that fulfils the task is a candidate. RRT-Connect finds ways to the most promising, which are then made as
quick as they can be, between the straight stretches at either end.
"""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from apg_ros.adaptation.quickest import End, Stage, Trajectories
from apg_ros.adaptation.straight import SPACING, direct_way, is_at_work, is_close_work, retreats
from apg_ros.adaptation.timing import Stretch, TimedPath, timed
from apg_ros.arm.geometry import clearance
from apg_ros.arm.inverse_kinematics import refine
from apg_ros.arm.least_squares import damped_least_squares
from apg_ros.arm.speed_profile import least_times
from apg_ros.arm.tree_search import find_way
from apg_ros.dynamics.macro_step import state_parts
from apg_ros.dynamics.response import anticipate
from apg_ros.reach.forecast import forecast, patience_for
from apg_ros.reach.joint_path import JointPath, lengths_along
from apg_ros.reach.room import roomy_postures
from apg_ros.reach.situation import Situation
from apg_ros.tasks.task import REACHED

RESERVE = 0.0015  # m beyond the guard's margin that a path keeps, for the error in following it
SAME_POSTURE = 0.3  # rad
SHORT_APPROACH = 40.0  # s for each metre by which a posture's straight approach falls short
MOST_POSTURES = 12
HOPEFUL = 1.3  # a posture is tried if its least possible time is under so many times that of the first with a way
EXTENSIONS = 700  # of RRT-Connect's trees, at an effort of 1
HASTY_EXTENSIONS = 400
HASTY_POSTURES = 4
HASTY_GUESSES = 0.35  # share of the usual number, for the inverse kinematics
WAYS = 3  # to one posture, which may lead round different sides of things
MOST_WAYS = 6
ROUGH = Stage(7, 4, 2), Stage(2, 10, 2)
FINE = Stage(6, 16, 4), Stage(8, 30, 4)
COARSE = 0.05  # m that a gap may change by between two checks of a way that will be optimised,
EXACT = 0.006  # and of one that is followed as it is
AT_REST = 0.08  # rad/s under which a path is planned as from rest
SLACK = 0.2  # s; a planned time runs to the very end, which is a little after arrival
HASTY_SLACK = 1.5
OFF_PATH = 0.1  # rad. A way that the guard bends so far off its path may arrive in one forecast and not in the next,
FRAGILE = 1.5  # so it counts as this much slower, s
CORNER_SAMPLES = 120


class Way(NamedTuple):
    """A path that has passed its test."""

    path: JointPath
    arrival: float  # s
    poses: np.ndarray  # (reviews, joints) rad, as forecast


class PathSearch:
    """For one arm in ``state``, to one of ``ends`` or else to any posture. Obstacles that move are left out."""

    def __init__(
        self,
        situation: Situation,
        response: np.ndarray,
        state: np.ndarray,
        random: np.random.Generator,
        ends: np.ndarray | None = None,
    ) -> None:
        self._situation = situation.without_movers()
        self._response = response
        self._state = state
        self._random = random
        self._ends = ends
        self._gap = situation.settings.guard.margin + RESERVE
        poses, velocities, _ = state_parts(anticipate(response, situation.world.limits, state))
        self._start = poses[0].copy()
        self._velocity = velocities[0].copy() if np.abs(velocities).max() > AT_REST else None

    def first(self) -> Way | None:
        """With as little work as will do."""
        return self._tested(self._hasty(), HASTY_SLACK)

    def best(self, effort: int = 1) -> Way | None:
        """More ``effort`` makes the search longer."""
        return self._tested(self._thorough(effort), SLACK)

    def _tested(self, candidates: Iterator[TimedPath], slack: float) -> Way | None:
        """The quickest in the model, up to the first that the guard holds back by less than ``slack`` s."""
        situation = self._situation
        # An arm that moves while at work on something must stop, and then leave in a straight line.
        under_way = self._velocity is not None and situation.task.exact
        if under_way and (situation.task.straight or is_at_work(situation, self._start)):
            return None
        best = None
        least = np.inf
        for found in candidates:
            patience = patience_for(found.duration) * situation.pace
            tried = forecast(situation, self._response, found.path, self._state, patience=patience)
            arrival = float(tried.arrivals[0])
            strays = any(found.path.distance_from(pose) > OFF_PATH for pose in tried.paths[::4, 0])
            score = arrival + (FRAGILE if strays else 0)
            if score < least:
                least = score
                best = Way(found.path, arrival, tried.paths[:, 0])
            if least < found.duration + slack:
                break
        return best

    def _hasty(self) -> Iterator[TimedPath]:
        ends = self._ends
        if direct := self._direct():
            yield direct
        elif not self._situation.task.straight:
            ends = postures(self._situation, self._start, self._random, HASTY_GUESSES) if ends is None else ends
            first, approaches, _ = self._stretches(ends[:HASTY_POSTURES])
            for approach in approaches:
                if ways := self._ways(first.pose, approach[0], HASTY_EXTENSIONS, 1):
                    trajectories = Trajectories(self._situation, self._response, first, ways, [self._last(approach)])
                    trajectories.improve(ROUGH, keep=1)
                    yield next(trajectories.paths(0))
                    trajectories.improve(FINE, keep=1)
                    yield from trajectories.paths(0)

    def _thorough(self, effort: int) -> Iterator[TimedPath]:
        """The quickest first, and last one that stops at each corner."""
        ends = self._ends
        situation = self._situation
        if direct := self._direct():
            yield direct
            return
        if situation.task.straight:
            return
        ends = postures(situation, self._start, self._random) if ends is None else ends
        if not len(ends):
            ends = roomy_postures(situation, self._start, self._gap, self._random)
        first, approaches, least = self._stretches(ends)
        ways: list[np.ndarray] = []
        lasts: list[End] = []
        hopeless = np.inf
        for approach, time in zip(approaches, least, strict=True):
            if time > hopeless or len(ways) >= MOST_WAYS:
                break
            if found := self._ways(first.pose, approach[0], effort * EXTENSIONS, WAYS):
                hopeless = min(hopeless, HOPEFUL * time)
                ways += found
                lasts += [self._last(approach)] * len(found)
        if not ways:
            return
        trajectories = Trajectories(situation, self._response, first, ways, lasts)
        trajectories.improve(ROUGH, keep=2)
        trajectories.improve(FINE, keep=2)
        for number in range(len(trajectories.ends)):
            yield from trajectories.paths(number)
        for way in self._ways(first.pose, lasts[0].pose, effort * EXTENSIONS, 1, EXACT):
            yield self._with_corners(first, way, lasts[0])

    def _direct(self) -> TimedPath | None:
        situation = self._situation
        line = None if self._velocity is not None else direct_way(situation, self._start, self._gap)
        if line is None:
            return None
        slow = situation.task.straight or any(is_close_work(situation, pose) for pose in line[[0, -1]])
        return timed(situation, self._response, line, np.full(len(line), slow))

    def _stretches(self, ends: np.ndarray) -> tuple[End, list[np.ndarray], np.ndarray]:
        """How a trajectory begins; and for each of ``ends``, soonest first, its approach and least possible time, s."""
        situation = self._situation
        departure, *ways_out = retreats(situation, np.vstack([self._start, ends]), self._gap)
        approaches = [way[::-1] if situation.task.exact else way[:1] for way in ways_out]
        if self._velocity is not None:
            first = End(self._start, self._velocity)
        elif len(departure) < 3 or not (situation.task.exact and is_at_work(situation, self._start)):
            first = End(self._start, np.zeros_like(self._start))
        else:
            stretch = Stretch(situation, self._response, departure, slow=True, last_speed=np.inf)
            first = End(departure[-1], stretch.tangents[-1] * stretch.reached(0.0, np.inf)[-1], stretch)
        lengths = np.array([len(approach) for approach in approaches])
        travels = np.array([approach[0] for approach in approaches]).reshape(ends.shape) - first.pose
        least = least_times(situation.detour_limits, travels)
        least += SHORT_APPROACH * SPACING * (lengths.max(initial=0) - lengths)
        return first, [approaches[index] for index in least.argsort()], np.sort(least)

    def _last(self, approach: np.ndarray) -> End:
        if len(approach) < 3:
            return End(approach[-1], np.zeros_like(self._start))
        stretch = Stretch(self._situation, self._response, approach, slow=True)
        return End(approach[0], stretch.tangents[0] * stretch.speeds()[0], stretch)

    def _ways(
        self, start: np.ndarray, end: np.ndarray, extensions: int, count: int, finest: float = COARSE
    ) -> list[np.ndarray]:
        """The corners of up to ``count`` ways."""
        world = self._situation.world
        gap = clearance(world, np.array([start, end]), self._gap)[0].min() - 1e-4
        ways: list[np.ndarray] = []
        while len(ways) < count:
            way = find_way(world, start.copy(), end.copy(), gap, finest, extensions, int(self._random.integers(2**31)))
            ways += [way] if len(way) else []
            if len(way) <= 2:  # there is none, or the straight line is clear
                break
        return ways

    def _with_corners(self, first: End, way: np.ndarray, last: End) -> TimedPath:
        lengths = lengths_along(way)
        marks = np.union1d(np.linspace(0, lengths[-1], CORNER_SAMPLES), lengths)
        middle = np.column_stack([np.interp(marks, lengths, joint) for joint in way.T])
        before = first.stretch.poses if first.stretch else middle[:0]
        after = last.stretch.poses if last.stretch else last.pose[None]
        slow = np.repeat([True, False, True], [len(before), len(middle), len(after)])
        return timed(self._situation, self._response, np.vstack([before, middle, after]), slow)


def postures(situation: Situation, start: np.ndarray, random: np.random.Generator, share: float = 1.0) -> np.ndarray:
    """Those that fulfil the task with room to spare, no two alike, and the soonest reached from ``start`` first.

    ``share`` scales the number of guesses that they are found from.
    """
    world = situation.world
    poses = situation.task.end_poses(world, -np.inf, random, share)
    # Where the task leaves some freedom, such as a spin, it is used to stay near the start.
    jacobians = situation.task.residual(world, poses)[1]
    towards = (start - poses)[..., None]
    free = towards - damped_least_squares(jacobians, jacobians @ towards, 1e-4)
    if np.abs(free).max(initial=0) > SAME_POSTURE:
        slid = refine(world, partial(situation.task.residual, world), poses + free[..., 0])
        poses = np.vstack([poses, slid[situation.distance(slid) < REACHED]])
    poses = poses[clearance(world, poses, situation.settings.guard.margin + RESERVE)[1] < 0]
    poses = poses[least_times(situation.detour_limits, poses - start).argsort()]
    repeats = np.tril(np.abs(poses[:, None] - poses).max(axis=2) < SAME_POSTURE, -1).any(axis=1)
    return poses[~repeats][:MOST_POSTURES]
