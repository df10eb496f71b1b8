"""The quickest path to a goal: a pose, joint angles, or a point if no network can be trained around the policy.

Every posture that fulfils the task is a candidate. RRT-Connect finds ways to the most promising, which are then bent
into smooth splines, and joined to the straight stretches at either end.
"""

from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from apg_ros.adaptation.curves import CurveCost, bending_of, spline_basis
from apg_ros.adaptation.straight import SPACING, direct_way, is_close_work, retreats
from apg_ros.adaptation.timing import timed
from apg_ros.arm.geometry import clearance
from apg_ros.arm.inverse_kinematics import refine
from apg_ros.arm.least_squares import damped_least_squares
from apg_ros.arm.speed_profile import least_times
from apg_ros.arm.tree_search import find_way
from apg_ros.reach.joint_path import JointPath, lengths_along
from apg_ros.reach.room import roomy_postures
from apg_ros.reach.situation import Situation
from apg_ros.tasks.task import REACHED

RESERVE = 0.0015  # m beyond the guard's margin that a path keeps, for the error in following it
SAME_POSTURE = 0.3  # rad
SHORT_APPROACH = 40.0  # s for each metre by which a posture's straight approach falls short
MOST_POSTURES = 12
HOPEFUL = 0.8  # a posture is tried if its least possible time is under this share of the best so far
EXTENSIONS = 1500  # of RRT-Connect's trees, in a first search
WAYS = 3  # to one posture, which may lead round different sides of things
CROWDING_WEIGHT = 20.0  # s per unit of mean crowding
POINTS = 12  # of a spline, whose first two and last two are fixed
SAMPLES = 36  # of a spline, while it is bent
FINE_SAMPLES = 120
HANDLE = 0.02  # share of a spline's length over which it carries on from a straight stretch


@dataclass(frozen=True, eq=False)
class TimedPath:
    path: JointPath
    duration: float  # s


def find_paths(
    situation: Situation,
    response: np.ndarray,
    start: np.ndarray,
    effort: int,
    random: np.random.Generator,
    ends: np.ndarray | None = None,
) -> list[TimedPath]:
    """Paths that are clear from ``start`` to the goal, quickest first. ``effort``, from 1 up, lengthens the search.

    They end in one of ``ends``, or else in any posture.
    """
    gap = situation.settings.guard.margin + RESERVE
    line = direct_way(situation, start, gap)
    if line is not None:
        slow = situation.task.straight or any(is_close_work(situation, pose) for pose in line[[0, -1]])
        return [_timed(situation, response, line, np.full(len(line), slow))]
    if situation.task.straight:
        return []
    ends = postures(situation, start, random) if ends is None else ends
    if not len(ends):
        return []
    departure, *approaches = retreats(situation, np.vstack([start, ends]), gap)
    if not situation.task.exact:
        approaches = [approach[:1] for approach in approaches]
    longest = max(map(len, approaches))
    handicaps = [SHORT_APPROACH * SPACING * (longest - len(approach)) for approach in approaches]
    least = (
        least_times(situation.detour_limits, np.array([approach[-1] for approach in approaches]) - departure[-1])
        + handicaps
    )

    found: list[tuple[float, TimedPath]] = []
    for index in least.argsort():
        if found and least[index] > HOPEFUL * min(score for score, _ in found):
            break
        for path in _paths_through(situation, response, departure, approaches[index][::-1], effort, random):
            found.append((path.duration + handicaps[index], path))
    return [path for _, path in sorted(found, key=lambda each: each[0])]


def postures(situation: Situation, start: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Those that fulfil the task with room to spare, no two alike, and the soonest reached from ``start`` first."""
    gap = situation.settings.guard.margin + RESERVE
    world = situation.without_movers().world
    poses = situation.task.end_poses(world, -np.inf, random)
    # Where the task leaves some freedom, such as a spin, it is used to stay near the start.
    jacobians = situation.task.residual(world, poses)[1]
    towards = (start - poses)[..., None]
    free = towards - damped_least_squares(jacobians, jacobians @ towards, 1e-4)
    if np.abs(free).max(initial=0) > SAME_POSTURE:
        slid = refine(world, partial(situation.task.residual, world), poses + free[..., 0])
        poses = np.vstack([poses, slid[situation.distance(slid) < REACHED]])
    poses = poses[least_times(situation.detour_limits, poses - start).argsort()]
    repeats = np.tril(np.abs(poses[:, None] - poses).max(axis=2) < SAME_POSTURE, -1).any(axis=1)
    poses = poses[~repeats]
    clear = clearance(world, poses, gap)[1] < 0
    return (
        poses[clear][:MOST_POSTURES]
        if clear.any()
        else roomy_postures(situation, np.vstack([start, poses]), gap, random)
    )


def _paths_through(
    situation: Situation,
    response: np.ndarray,
    departure: np.ndarray,
    approach: np.ndarray,
    effort: int,
    random: np.random.Generator,
) -> list[TimedPath]:
    """Paths that begin with the poses ``departure``, and end with ``approach``."""
    world = situation.without_movers().world
    between = np.array([departure[-1], approach[0]])
    gap = clearance(world, between, situation.settings.guard.margin + RESERVE)[0].min() - 1e-4
    ways: list[np.ndarray] = []
    while len(ways) < WAYS:
        way = find_way(world, between[0], between[1], gap, effort * EXTENSIONS, int(random.integers(2**31)))
        ways += [way] if len(way) else []
        if len(way) <= 2:  # there is none, or the straight line is clear
            break
    if not ways:
        return []

    def is_open(poses: np.ndarray) -> bool:
        return bool(clearance(world, poses, gap)[0].min() >= gap - RESERVE / 2)

    middles = [poses for poses in _splines(situation, ways, departure, approach) if is_open(poses)]
    if not middles:  # the arm then stops at each corner
        middles = [_evenly(min(ways, key=lambda way: lengths_along(way)[-1]), FINE_SAMPLES, keep_corners=True)]
    poses = np.vstack([departure[:-1], middles[0], approach[1:]])
    slow = np.ones(len(poses), bool)
    slow[len(departure) - (len(departure) == 1) : len(poses) - len(approach) + (len(approach) == 1)] = False
    return [_timed(situation, response, poses, slow)]


def _splines(situation: Situation, ways: list[np.ndarray], departure: np.ndarray, approach: np.ndarray) -> np.ndarray:
    """Each way's poses, once it has been bent into a smooth and roomy one; the best first."""
    start = departure[-1]
    controls = np.array([_evenly(way, POINTS - 2) for way in ways])
    handles = HANDLE * np.array([lengths_along(way)[-1] for way in ways])[:, None]
    first = controls[:, 0] + handles * _heading(departure)
    last = controls[:, -1] + handles * _heading(approach[::-1])
    # In the order of the basis: the free points, and then the fixed ones.
    controls = np.concatenate([controls[:, 1:-1], np.stack([controls[:, 0], first, last, controls[:, -1]], 1)], 1)
    fine = _basis(FINE_SAMPLES)
    weights = np.full(SAMPLES, CROWDING_WEIGHT / SAMPLES)
    cost = CurveCost(situation, start, _basis(SAMPLES), bending_of(fine), weights, fixed=4)
    controls, order = cost.minimise(controls - start, iterations=14)
    return start + fine @ controls[order]


@cache
def _basis(samples: int) -> np.ndarray:
    """The spline's, with the fixed points last."""
    return spline_basis(samples, POINTS)[:, [*range(2, POINTS - 2), 0, 1, POINTS - 2, POINTS - 1]]


def _heading(poses: np.ndarray) -> np.ndarray:
    """The unit vector along which a stretch ends; zeros if it is only one pose."""
    step = poses[-1] - poses[-2:][0]
    return step / (np.linalg.norm(step) + 1e-12)


def _evenly(corners: np.ndarray, count: int, keep_corners: bool = False) -> np.ndarray:
    """``count`` evenly spaced poses along straight lines."""
    lengths = lengths_along(corners)
    marks = np.linspace(0, lengths[-1], count)
    if keep_corners:
        marks[np.abs(marks - lengths[:, None]).argmin(axis=1)] = lengths
    return np.column_stack([np.interp(marks, lengths, joint) for joint in corners.T])


def _timed(situation: Situation, response: np.ndarray, poses: np.ndarray, slow: np.ndarray) -> TimedPath:
    moves = np.r_[True, np.linalg.norm(np.diff(poses, axis=0), axis=1) > 1e-7]
    if moves.sum() < 3:  # the arm is there already, and a path needs some length
        return _timed(
            situation, response, poses[-1] + np.outer([2e-6, 1e-6, 0], np.ones(poses.shape[1])), slow[[0] * 3]
        )
    return TimedPath(*timed(situation, response, poses[moves], slow[moves]))
