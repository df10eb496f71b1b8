"""The cost of a trajectory that should take the least time, for Gauss-Newton steps.

A trajectory is a uniform quadratic B-spline in joint space, so its acceleration is piecewise constant, as that of a
time-optimal motion is. A *point* holds its control points, row by row, and then the logarithm of a segment's time.
The arm must be clear not only where it is, but also where it would stop from there: that is what the guard will ask.
"""

from math import exp
from typing import NamedTuple

import numpy as np

from apg_ros.arm.geometry import GAP, SLOPE, survey, workspace
from apg_ros.arm.kinematics import ACCELERATION, SPEED, World, tool_speed
from apg_ros.jit import inner_kernel, kernel

ONSET = 0.4  # share of a speed limit under which using it is free
SMOOTHING = 0.002  # s per squared share of an acceleration limit, for the joints that have time to spare
GAP_SCALE = 0.01  # m
GAP_WEIGHT = 0.3  # s, for a gap that is so much too narrow at one sample
WALL_WEIGHT = 5.0  # s, for passing an end at twice its top speed
STIFF = 1e5  # s per rad², which pins the ends
# Columns of a stop: s before it begins, its share of the acceleration limits, and how far through it is looked at.
REACTION, BRAKING, THROUGH = range(3)
POSE, HEADING = range(2)  # rows of an end
TOP_SPEED, SPEED_WEIGHT = range(2)  # columns of an end's pace


class Terms(NamedTuple):
    """All that the cost depends on, apart from the world."""

    limits: np.ndarray  # as in a World
    stops: np.ndarray  # (stops, 3). The first two are looked at from every sample, and the others in turn.
    tool_speed: float  # m/s
    gap: float  # m that must be kept
    room: float  # m that are wanted,
    room_weight: float  # and the cost of having none all the way, s
    power: int  # even: the higher, the more sharply the limits bind
    limit_weight: float  # s: the slope of the cost at a limit, per share of it


class _Sums(NamedTuple):
    """One trajectory's cost to second order, and room for one more residual's slopes."""

    cost: np.ndarray  # (1,)
    gradient: np.ndarray
    hessian: np.ndarray
    row: np.ndarray  # along one segment's three control points, and then along the time's logarithm


@kernel
def evaluate(
    world: World, terms: Terms, moments: np.ndarray, ends: np.ndarray, paces: np.ndarray, points: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each row of ``points``: the cost, s, its gradient and its Gauss-Newton Hessian.

    The gaps are measured at ``moments``, which count in segments. For each trajectory's start and end, ``ends`` has the
    pose and the unit vector that it moves along, and ``paces`` the speed that is wanted and the weight of less.
    """
    count, size = points.shape
    joints = len(world.origins)
    segments = size // joints - 2
    costs = np.zeros(count)
    gradients = np.zeros((count, size))
    hessians = np.zeros((count, size, size))
    row = np.zeros(3 * joints + 1)
    frames, found = workspace(world)
    scratch = np.empty((4, joints))
    for index in range(count):
        sums = _Sums(costs[index : index + 1], gradients[index], hessians[index], row)
        controls = points[index, :-1].reshape(-1, joints)
        step = exp(points[index, -1])
        costs[index] = gradients[index, -1] = hessians[index, -1, -1] = segments * step
        _add_limits(terms, controls, step, sums)
        _add_ends(ends[index], paces[index], controls, step, sums)
        for sample in range(len(moments)):
            _add_sample(world, terms, controls, step, moments, sample, frames, found, scratch, sums)
    return costs, gradients, hessians


@inner_kernel
def _add(sums: _Sums, segment: int, cost: float, slope: float, curvature: float) -> None:
    """Add a cost of one number, with its slope and curvature. That number's own slopes are in ``sums.row``."""
    row = sums.row
    last = len(row) - 1
    first = segment * (last // 3)
    sums.cost[0] += cost
    for one in range(last + 1):
        if row[one]:
            place = first + one if one < last else len(sums.gradient) - 1
            sums.gradient[place] += slope * row[one]
            factor = curvature * row[one]
            for other in range(last):
                sums.hessian[place, first + other] += factor * row[other]
            sums.hessian[place, -1] += factor * row[last]
    for one in range(last + 1):
        row[one] = 0.0


@inner_kernel
def _add_square(sums: _Sums, segment: int, residual: float, weight: float) -> None:
    _add(sums, segment, weight * residual**2, 2 * weight * residual, 2 * weight)


@inner_kernel
def _add_share(terms: Terms, sums: _Sums, segment: int, share: float, smoothing: float) -> None:
    """The cost of using a ``share`` of a limit: a power of it, since a sharp edge would upset the steps."""
    steepness = terms.limit_weight * share ** (terms.power - 2)
    cost = (steepness / terms.power + smoothing) * share**2
    _add(sums, segment, cost, (steepness + 2 * smoothing) * share, steepness * (terms.power - 1) + 2 * smoothing)


@inner_kernel
def _add_limits(terms: Terms, controls: np.ndarray, step: float, sums: _Sums) -> None:
    joints = controls.shape[1]
    row = sums.row
    for segment in range(len(controls) - 2):
        for joint in range(joints):
            before = controls[segment + 1, joint] - controls[segment, joint]
            after = controls[segment + 2, joint] - controls[segment + 1, joint]
            scale = 1 / (terms.limits[ACCELERATION, joint] * step * step)
            row[joint] = row[2 * joints + joint] = scale
            row[joints + joint] = -2 * scale
            row[-1] = -2 * scale * (after - before)
            _add_share(terms, sums, segment, scale * (after - before), SMOOTHING)

            scale = 1 / (terms.limits[SPEED, joint] * step)
            if scale * abs(after) > ONSET:
                row[joints + joint] = -scale
                row[2 * joints + joint] = scale
                row[-1] = -scale * after
                _add_share(terms, sums, segment, scale * after, 0.0)


@inner_kernel
def _add_ends(ends: np.ndarray, paces: np.ndarray, controls: np.ndarray, step: float, sums: _Sums) -> None:
    """Each end is halfway between two control points, and moves along the line through them."""
    joints = controls.shape[1]
    row = sums.row
    for end in range(2):
        segment = end * (len(controls) - 3)
        first = end * joints  # where the two begin in the row
        second = first + joints
        earlier = controls[segment + end]
        later = controls[segment + end + 1]
        heading = ends[end, HEADING]
        along = 0.0
        for joint in range(joints):
            along += heading[joint] * (later[joint] - earlier[joint])
        for joint in range(joints):
            row[first + joint] = row[second + joint] = 0.5
            _add_square(sums, segment, (earlier[joint] + later[joint]) / 2 - ends[end, POSE, joint], STIFF)
            for other in range(joints):
                row[second + other] = (1.0 if other == joint else 0.0) - heading[joint] * heading[other]
                row[first + other] = -row[second + other]
            _add_square(sums, segment, later[joint] - earlier[joint] - along * heading[joint], STIFF)

        speed = along / step
        for joint in range(joints):
            row[second + joint] = heading[joint] / step
            row[first + joint] = -row[second + joint]
        row[-1] = -speed
        top = paces[end, TOP_SPEED]
        weight = paces[end, SPEED_WEIGHT]
        # Beyond the top, or backwards, there is a wall.
        slack = min(top - speed, speed)
        beyond = speed - min(max(speed, 0.0), top)
        wall = WALL_WEIGHT / (top + 0.05) ** 2
        cost = weight * (speed - top) ** 2 + wall * beyond**2
        curvature = 2 * weight + 2 * wall * _nearness(slack / (0.1 * top + 1e-3))
        _add(sums, segment, cost, 2 * (weight * (speed - top) + wall * beyond), curvature)


@inner_kernel
def _nearness(slack: float) -> float:
    """The share of a wall's curvature that counts, ``slack`` short of it. With none, step after step would hit it."""
    return 1 / (1 + 4 * max(slack, 0.0)) ** 2


@inner_kernel
def _add_sample(
    world: World,
    terms: Terms,
    controls: np.ndarray,
    step: float,
    moments: np.ndarray,
    sample: int,
    frames: np.ndarray,
    found: np.ndarray,
    scratch: np.ndarray,
    sums: _Sums,
) -> None:
    """The gaps at one moment and on the stops from there, and the tool's speed."""
    joints = controls.shape[1]
    pose, velocity, looked_at, coasting = scratch[0], scratch[1], scratch[2], scratch[3]
    segment = min(int(moments[sample]), len(controls) - 3)
    late = moments[sample] - segment
    shares = (1 - late) ** 2 / 2, 0.5 + late * (1 - late), late**2 / 2
    rates = (late - 1) / step, (1 - 2 * late) / step, late / step
    longest = 0.0
    for joint in range(joints):
        pose[joint] = velocity[joint] = 0.0
        for control in range(3):
            pose[joint] += shares[control] * controls[segment + control, joint]
            velocity[joint] += rates[control] * controls[segment + control, joint]
        longest = max(longest, abs(velocity[joint]) / world.limits[ACCELERATION, joint])

    for look in range(4):  # the pose itself, and then three stops
        stop = terms.stops[max(look - 1, 0) if look < 3 else 2 + sample % (len(terms.stops) - 2)]
        braked_for = stop[THROUGH] * longest / stop[BRAKING]
        for joint in range(joints):
            deceleration = stop[BRAKING] * world.limits[ACCELERATION, joint]
            braking = min(abs(velocity[joint]) / deceleration, braked_for) if look else 0.0
            coasting[joint] = stop[REACTION] + braking if look else 0.0
            braked_by = np.sign(velocity[joint]) * deceleration * braking**2 / 2
            looked_at[joint] = pose[joint] + velocity[joint] * coasting[joint] - braked_by
        within = max(terms.gap + 2 * GAP_SCALE, 0.0 if look else terms.room)
        for pair in range(survey(world, looked_at, 0.0, within, frames, found)):
            for joint in range(joints):
                slope = found[pair, SLOPE + joint]
                for control in range(3):
                    sums.row[control * joints + joint] = slope * (shares[control] + coasting[joint] * rates[control])
                sums.row[-1] -= slope * coasting[joint] * velocity[joint]
            _add_gap(terms, sums, segment, found[pair, GAP], 0.0 if look else terms.room_weight / len(moments))

        share = 0.0 if look else tool_speed(world, frames, velocity, looked_at) / terms.tool_speed
        if share > ONSET:
            for joint in range(joints):
                for control in range(3):
                    sums.row[control * joints + joint] = looked_at[joint] * rates[control] / terms.tool_speed
            sums.row[-1] = -share
            _add_share(terms, sums, segment, share, 0.0)


@inner_kernel
def _add_gap(terms: Terms, sums: _Sums, segment: int, gap: float, room_weight: float) -> None:
    """The square of what is lacking. Far inside it is a straight line, so that a poor guess is not thrown about."""
    lack = max(terms.gap - gap, 0.0) / GAP_SCALE
    cost = GAP_WEIGHT * (lack * lack if lack < 1 else 2 * lack - 1)
    slope = -2 * GAP_WEIGHT * min(lack, 1.0) / GAP_SCALE
    curvature = 2 * GAP_WEIGHT / (max(lack, 1.0) * GAP_SCALE**2) * _nearness((gap - terms.gap) / GAP_SCALE)
    crowded = min(max(1 - gap / terms.room, 0.0), 1.0)
    if crowded < 1:
        slope -= 2 * room_weight * crowded / terms.room
        curvature += 2 * room_weight / terms.room**2
    _add(sums, segment, cost + room_weight * crowded**2, slope, curvature)
