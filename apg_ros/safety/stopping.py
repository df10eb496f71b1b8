"""The path on which an arm comes to rest, and how far that path breaks the margin or the tool's speed limit."""

from math import sqrt
from typing import NamedTuple

import numpy as np

from apg_ros.arm.geometry import GAP, PAIR, SLOPE, TRAVELLING, survey, workspace
from apg_ros.arm.kinematics import ACCELERATION, SPEED, World, pose_links, tool_speed
from apg_ros.arm.robot import TICK
from apg_ros.arm.world import TIMING_ERROR
from apg_ros.dynamics.response import SENT, VELOCITY, Q
from apg_ros.jit import inner_kernel, kernel
from apg_ros.safety.envelope import (
    BRAKING,
    CHANGE,
    DELAY_AFTER,
    DELAY_BEFORE,
    DROOP,
    GAIN,
    HELD,
    LOSING,
    PACE,
    least_target,
)
from apg_ros.safety.linearisation import MOST_ROWS, RATE, lever_of, list_gaps, place_spheres

LONGEST_STOP = 400  # ticks
AT_REST = 5e-3  # rad/s
PARKED = 20  # ticks for which the stopped arm must stay clear of moving obstacles
NOISE = 0.001  # m
# An anchor is a pose whose gaps have been linearised. Beyond the margin, it knows the least gap up to LOOKOUT, and
# lists every gap up to LISTED. A breach counts only if it is seen from an anchor within EXACT. All are in m.
LOOKOUT = 0.08
LISTED = 0.025
EXACT = 0.01
CURVATURE = 2.0  # 1/m: times the squared distance from an anchor, about what its rows miss as the joints turn
RESOLUTION = 0.002  # m: poses of a stop that are closer together than this are skipped
MOST_ANCHORS = 32
TIME, CLEAR, VALID, FIRST_ROW, END_ROW = range(5)  # columns of an anchor: how far it is clear and valid, and its rows


class Scratch(NamedTuple):
    """Room for the checks of one arm state."""

    frames: np.ndarray  # (links, 3, 4)
    centres: np.ndarray  # (nodes, 3)
    stack: np.ndarray  # for ``list_gaps``
    anchors: np.ndarray
    anchor_poses: np.ndarray  # (anchors, joints) rad
    levers: np.ndarray  # (anchors, joints) m: see ``lever_of``
    offset: np.ndarray  # from an anchor to the pose in hand: rad along each joint, and then s
    anchor_count: np.ndarray  # (1,)
    rows: np.ndarray  # of all the anchors
    order: np.ndarray  # each anchor's rows, from the narrowest gap up
    floors: np.ndarray  # (pairs,) m: the least that each gap may be
    present: np.ndarray  # (pairs,) m: see ``note_present``
    poses: np.ndarray  # (ticks, joints) rad, along the stop in hand
    velocities: np.ndarray  # (ticks, joints) rad/s
    slope: np.ndarray  # (joints,) of the worst breach
    stop: np.ndarray  # one that is made up for the command in hand


@kernel
def scratch_for(world: World) -> Scratch:
    joints = len(world.origins)
    frames, found = workspace(world)
    rows = len(found) + 5 * MOST_ROWS
    return Scratch(
        frames,
        np.empty((len(world.tree), 3)),
        np.empty((len(world.tree), 2), np.int64),
        np.empty((MOST_ANCHORS, END_ROW + 1)),
        np.empty((MOST_ANCHORS, joints)),
        np.empty((MOST_ANCHORS, joints)),
        np.empty(joints + 1),
        np.zeros(1, np.int64),
        np.empty((rows, SLOPE + joints + 1)),
        np.empty(rows, np.int64),
        np.empty(len(found)),
        np.empty(len(found)),
        np.empty((LONGEST_STOP + 1, joints)),
        np.empty((LONGEST_STOP + 1, joints)),
        np.empty(joints),
        np.empty(LOSING + 1),
    )


@inner_kernel
def _new_anchor(world: World, pose: np.ndarray, time: float, margin: float, scratch: Scratch) -> int:
    """Linearise the gaps at ``pose``. Returns the anchor's number. With no room left, the older ones are dropped."""
    anchors = scratch.anchors
    frames = scratch.frames
    centres = scratch.centres
    anchor = scratch.anchor_count[0]
    begin = int(anchors[anchor - 1, END_ROW]) if anchor else 0
    if anchor == MOST_ANCHORS or begin > 4 * MOST_ROWS:
        anchor = begin = 0
    rows = scratch.rows[begin:]
    place_spheres(world, pose, frames, centres)
    count, least = list_gaps(world, pose, time, margin + LISTED, margin + LOOKOUT, frames, centres, scratch.stack, rows)
    anchors[anchor, CLEAR] = least - margin
    anchors[anchor, VALID] = max(least - margin, LISTED)
    if count > MOST_ROWS:  # so crowded that only this very pose is measured
        count = survey(world, pose, time, margin, frames, rows)
        anchors[anchor, VALID] = max(least - margin, 0.0)
        for row in range(count):
            rows[row, RATE] = 0.0
    order = scratch.order
    for row in range(begin, begin + count):  # an insertion sort
        place = row
        while place > begin and scratch.rows[order[place - 1], GAP] > scratch.rows[row, GAP]:
            order[place] = order[place - 1]
            place -= 1
        order[place] = row
    for joint in range(len(pose)):
        scratch.anchor_poses[anchor, joint] = pose[joint]
        scratch.levers[anchor, joint] = lever_of(world, pose, frames, centres, joint, margin + LOOKOUT)
    anchors[anchor, TIME] = time
    anchors[anchor, FIRST_ROW] = begin
    anchors[anchor, END_ROW] = begin + count
    scratch.anchor_count[0] = anchor + 1
    return anchor


@inner_kernel
def note_present(world: World, pose: np.ndarray, time: float, margin: float, scratch: Scratch) -> None:
    """Note each gap as it is now, up to the margin, less what noise in the measured velocity could take off it."""
    for pair in range(len(scratch.present)):
        scratch.present[pair] = margin - NOISE
        scratch.floors[pair] = margin
    scratch.anchor_count[0] = 0
    anchor = _new_anchor(world, pose, time, margin, scratch)
    for row in range(int(scratch.anchors[anchor, END_ROW])):
        pair = int(scratch.rows[row, PAIR])
        scratch.present[pair] = min(scratch.present[pair], scratch.rows[row, GAP] - NOISE)


@inner_kernel
def is_struck(world: World, scratch: Scratch) -> bool:
    """Whether ``note_present`` found a moving obstacle, at its true size, touching the arm."""
    links = len(world.roots)
    for obstacle in range(len(world.obstacles) if world.obstacle_speed else 0):
        square = 0.0
        for axis in range(3):
            square += world.obstacles[obstacle, TRAVELLING + axis] ** 2
        for link in range(links if square else 0):
            if scratch.present[obstacle * links + link] + NOISE + TIMING_ERROR * sqrt(square) < 0:
                return True
    return False


@inner_kernel
def trace(world: World, stop: np.ndarray, state: np.ndarray, command: np.ndarray, scratch: Scratch) -> tuple[int, int]:
    """Write one stop's poses and velocities. Returns the tick at which ``command`` first acts, and that of rest."""
    joints = len(world.origins)
    poses = scratch.poses
    velocities = scratch.velocities
    before = int(stop[DELAY_BEFORE])
    change = int(stop[CHANGE])
    after = int(stop[DELAY_AFTER])
    held = int(stop[HELD])
    losing = int(stop[LOSING])
    for joint in range(joints):
        poses[0, joint] = state[Q, joint]
        velocities[0, joint] = state[VELOCITY, joint]
    first = 0
    for tick in range(LONGEST_STOP):
        # When the command in force was sent. While the delay grows, no new one comes through.
        sent = tick - before if tick < change else max(tick - after, change - 1 - before)
        if sent < 0:
            first = tick + 1
        fastest = 0.0
        for joint in range(joints):
            asked = state[SENT - 1 - sent, joint] if sent < 0 else command[joint] if sent < held else 0.0
            velocity = velocities[tick, joint]
            most = world.limits[ACCELERATION, joint] * TICK
            target = (
                least_target(stop[GAIN], asked, joint, DROOP / world.limits[SPEED, joint])
                if losing >> joint & 1
                else stop[GAIN] * asked
            )
            step = stop[PACE] * (target - velocity)
            if step * velocity < 0:
                most *= stop[BRAKING]
            step = min(max(step, -most), most)
            velocities[tick + 1, joint] = velocity + step
            poses[tick + 1, joint] = poses[tick, joint] + TICK * (velocity + step / 2)
            fastest = max(fastest, abs(velocity + step))
        if sent >= held and fastest < AT_REST:
            for joint in range(joints):  # what is left of the lag's tail
                poses[tick + 1, joint] += TICK * velocities[tick + 1, joint] * (1 / stop[PACE] - 0.5)
            return first, tick + 1
    return first, LONGEST_STOP


@inner_kernel
def _offset_from(world: World, scratch: Scratch, anchor: int, tick: int, time: float) -> float:
    """Write the offset from an anchor to the traced pose ``tick`` at ``time``.

    Returns the most that any gap can change over it, m.
    """
    joints = len(world.origins)
    offset = scratch.offset
    offset[joints] = time - scratch.anchors[anchor, TIME]
    length = world.obstacle_speed * abs(offset[joints])
    for joint in range(joints):
        offset[joint] = scratch.poses[tick, joint] - scratch.anchor_poses[anchor, joint]
        length += scratch.levers[anchor, joint] * abs(offset[joint])
    return length


@inner_kernel
def _gap(rows: np.ndarray, row: int, offset: np.ndarray) -> float:
    """One of an anchor's gaps, at an offset from it, m."""
    gap = rows[row, GAP]
    for axis in range(len(offset)):
        gap += rows[row, SLOPE + axis] * offset[axis]
    return gap


@inner_kernel
def _deepest(scratch: Scratch, anchor: int, within: float) -> tuple[float, int]:
    """Of an anchor's gaps under ``within`` m, how far the worst is below its floor at the offset, m, and its row."""
    rows = scratch.rows
    offset = scratch.offset
    depth = -np.inf
    deepest = 0
    for place in range(int(scratch.anchors[anchor, FIRST_ROW]), int(scratch.anchors[anchor, END_ROW])):
        row = scratch.order[place]
        if rows[row, GAP] > within:
            break
        below = scratch.floors[int(rows[row, PAIR])] - _gap(rows, row, offset)
        if below > depth:
            depth = below
            deepest = row
    return depth, deepest


@inner_kernel
def _best_anchor(world: World, scratch: Scratch, tick: int, time: float) -> int:
    """An anchor that shows a traced pose to be clear, or else the nearest."""
    nearest = 0
    least = np.inf
    for anchor in range(scratch.anchor_count[0]):
        distance = _offset_from(world, scratch, anchor, tick, time)
        if distance <= scratch.anchors[anchor, CLEAR]:
            return anchor
        if distance < least:
            nearest = anchor
            least = distance
    return nearest


@inner_kernel
def _estimate(
    world: World, scratch: Scratch, anchor: int, tick: int, time: float, margin: float
) -> tuple[float, int, bool]:
    """``_deepest`` for a traced pose as seen from an anchor, and whether that settles if the pose is clear."""
    distance = _offset_from(world, scratch, anchor, tick, time)
    if distance <= scratch.anchors[anchor, CLEAR]:
        return -np.inf, 0, True
    if distance > scratch.anchors[anchor, VALID]:
        return -np.inf, 0, False
    depth, row = _deepest(scratch, anchor, margin + distance)
    return depth, row, distance <= EXACT or depth + CURVATURE * distance**2 <= 0


@inner_kernel
def _lower_floors(scratch: Scratch, anchor: int) -> None:
    """Let each gap be as narrow as it is at the offset from an anchor, but no narrower than ``note_present`` found."""
    for row in range(int(scratch.anchors[anchor, FIRST_ROW]), int(scratch.anchors[anchor, END_ROW])):
        pair = int(scratch.rows[row, PAIR])
        gap = _gap(scratch.rows, row, scratch.offset)
        scratch.floors[pair] = max(min(scratch.floors[pair], gap - 1e-7), scratch.present[pair])


@inner_kernel
def gap_breach(world: World, first: int, last: int, began: float, margin: float, scratch: Scratch) -> tuple[float, int]:
    """How far any gap falls below its floor on the traced stop, m, and at which tick; 0 if none does.

    Writes that gap's slope. A floor is the margin or, if the gap is already narrower at tick ``first``, what it is
    there. The commands in flight are no excuse, though: it is never below what ``note_present`` found.
    """
    joints = len(world.origins)
    end = last + (PARKED if world.obstacle_speed else 0)
    worst = 0.0
    when = first
    anchor = 0
    lowered = False
    unseen = 0.0
    for moment in range(first, end + 1):
        tick = min(moment, last)
        time = began + moment * TICK
        unseen += TICK * world.obstacle_speed
        for joint in range(joints):
            unseen += TICK * scratch.levers[anchor, joint] * abs(scratch.velocities[tick, joint])
        if unseen < RESOLUTION and first < moment < end:
            continue
        unseen = 0.0
        depth, row, settled = _estimate(world, scratch, anchor, tick, time, margin)
        if not settled:
            anchor = _best_anchor(world, scratch, tick, time)
            depth, row, settled = _estimate(world, scratch, anchor, tick, time, margin)
        if not settled and worst == 0:
            anchor = _new_anchor(world, scratch.poses[tick], time, margin, scratch)
            depth, row, settled = _estimate(world, scratch, anchor, tick, time, margin)
        if not settled and depth <= worst:
            break  # it has failed, and has been followed far enough to tell which way to bend
        if moment == first and depth > 0:
            _lower_floors(scratch, anchor)  # at the offset that the estimate has just written
            lowered = True
            depth, row, settled = _estimate(world, scratch, anchor, tick, time, margin)
        if depth > worst:
            worst = depth
            when = moment
            for joint in range(joints):
                scratch.slope[joint] = scratch.rows[row, SLOPE + joint]
    for pair in range(len(scratch.floors) if lowered else 0):
        scratch.floors[pair] = margin
    return worst, when


@inner_kernel
def speed_breach(world: World, first: int, last: int, limit: float, scratch: Scratch) -> tuple[float, int]:
    """How far the tool first passes ``limit`` on the traced stop, m/s, and at which tick; 0 if it never does.

    Writes the speed's slope. Joints whose motions cancel at the tool brake at their own rates, so a stop can hasten it.
    """
    joints = len(world.origins)
    velocities = scratch.velocities
    room = -1.0
    for tick in range(first + 1, last + 1):
        most = 0.0
        turn = 0.0
        change = 0.0
        for joint in range(joints):
            most += world.lever[joint] * abs(velocities[tick, joint])
            turn += TICK * abs(velocities[tick, joint])
            change += world.lever[joint] * abs(velocities[tick, joint] - velocities[tick - 1, joint])
        room -= change + most * turn
        if room < 0 and most > limit:
            pose_links(world.origins, scratch.poses[tick], scratch.frames)
            room = limit - tool_speed(world, scratch.frames, velocities[tick], scratch.slope)
            for joint in range(joints):  # within a tick, one joint may have made its change before another has
                room -= max(scratch.slope[joint] * (velocities[tick - 1, joint] - velocities[tick, joint]), 0.0)
            if room < 0:
                return -room, tick
    return 0.0, first
