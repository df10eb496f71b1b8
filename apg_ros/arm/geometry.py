"""Kinematics, and the gaps between the arm and all that it must keep away from.

One kernel, ``survey``, measures every gap and its slope. The guard, the route search and the learner all use it.
"""

from math import cos, sin, sqrt
from typing import NamedTuple

import numpy as np

from apg_ros.jit import inner_kernel, kernel

JOINTS = 6
LINKS = 7
POSITION, SPEED, ACCELERATION = range(3)  # rows of World.limits
# Columns of World.obstacles.
CENTRE, ROTATION, HALF_SIZE, ROUNDING, IS_CYLINDER, FIRST_LINK, BOUND, TRAVELLING = 0, 3, 12, 15, 16, 17, 18, 19
PAIR, GAP, SLOPE = range(3)  # columns of a survey's findings; the slope takes six
# A joint limit counts as a wall this many metres away per radian, so that one margin serves for everything.
METRES_PER_RADIAN = 0.4


class World(NamedTuple):
    """The arm and its surroundings as the kernels read them; see ``world.build_world``."""

    origins: np.ndarray  # (6, 3, 4) each joint's frame in its parent link
    tool: np.ndarray  # (3,) m, in the last link
    tree: np.ndarray  # (nodes, 4) each link's spheres under their bounding spheres, depth first, in the link's frame
    skip: np.ndarray  # (nodes,) the node after this one's subtree; the very next one, for a leaf
    roots: np.ndarray  # (7,) each link's first node
    link_pairs: np.ndarray  # (pairs, 2) links that can touch, the one nearer the base first
    lever: np.ndarray  # (6,) m: turning a joint by 1 rad changes no gap by more than this
    limits: np.ndarray  # (3, 6) rad, rad/s, rad/s²
    obstacles: np.ndarray  # (obstacles, 22), the table first, as they are at time 0
    obstacle_speed: float  # m/s, of the fastest
    tool_speed: float  # m/s allowed


@kernel
def workspace(world: World) -> tuple[np.ndarray, np.ndarray]:
    """Room for ``survey``: the links' frames, and a row of findings for every pair."""
    pairs = LINKS * len(world.obstacles) + len(world.link_pairs) + JOINTS
    return np.zeros((LINKS, 3, 4)), np.empty((pairs, SLOPE + JOINTS))


@inner_kernel
def pose_links(origins: np.ndarray, q: np.ndarray, frames: np.ndarray) -> None:
    """Write each link's frame in ``base_link``, as [rotation | position], into ``frames``."""
    frames[0, 0, 0] = frames[0, 1, 1] = frames[0, 2, 2] = 1.0
    for joint in range(JOINTS):
        cosine, sine = cos(q[joint]), sin(q[joint])
        for row in range(3):
            a, b, c = frames[joint, row, 0], frames[joint, row, 1], frames[joint, row, 2]
            for column in range(4):
                frames[joint + 1, row, column] = (
                    a * origins[joint, 0, column] + b * origins[joint, 1, column] + c * origins[joint, 2, column]
                )
            x, y = frames[joint + 1, row, 0], frames[joint + 1, row, 1]
            frames[joint + 1, row, 0], frames[joint + 1, row, 1] = cosine * x + sine * y, cosine * y - sine * x
            frames[joint + 1, row, 3] += frames[joint, row, 3]


@inner_kernel
def _place(frames: np.ndarray, link: int, x: float, y: float, z: float) -> tuple[float, float, float]:
    """A point of a link, in ``base_link``."""
    return (
        frames[link, 0, 0] * x + frames[link, 0, 1] * y + frames[link, 0, 2] * z + frames[link, 0, 3],
        frames[link, 1, 0] * x + frames[link, 1, 1] * y + frames[link, 1, 2] * z + frames[link, 1, 3],
        frames[link, 2, 0] * x + frames[link, 2, 1] * y + frames[link, 2, 2] * z + frames[link, 2, 3],
    )


@inner_kernel
def _sweep(frames: np.ndarray, joint: int, x: float, y: float, z: float) -> tuple[float, float, float]:
    """How a point beyond ``joint`` moves as that joint turns, m/rad."""
    link = joint + 1
    x, y, z = x - frames[link, 0, 3], y - frames[link, 1, 3], z - frames[link, 2, 3]
    axis_x, axis_y, axis_z = frames[link, 0, 2], frames[link, 1, 2], frames[link, 2, 2]
    return axis_y * z - axis_z * y, axis_z * x - axis_x * z, axis_x * y - axis_y * x


@inner_kernel
def distance_to_obstacle(obstacles: np.ndarray, index: int, x: float, y: float, z: float) -> float:
    """From a point to an obstacle's surface, m; negative inside."""
    x, y, z = x - obstacles[index, CENTRE], y - obstacles[index, CENTRE + 1], z - obstacles[index, CENTRE + 2]
    a = obstacles[index, ROTATION] * x + obstacles[index, ROTATION + 3] * y + obstacles[index, ROTATION + 6] * z
    b = obstacles[index, ROTATION + 1] * x + obstacles[index, ROTATION + 4] * y + obstacles[index, ROTATION + 7] * z
    c = obstacles[index, ROTATION + 2] * x + obstacles[index, ROTATION + 5] * y + obstacles[index, ROTATION + 8] * z
    if obstacles[index, IS_CYLINDER]:
        a, b = sqrt(a * a + b * b) - obstacles[index, HALF_SIZE], -1e9
    else:
        a, b = abs(a) - obstacles[index, HALF_SIZE], abs(b) - obstacles[index, HALF_SIZE + 1]
    c = abs(c) - obstacles[index, HALF_SIZE + 2]
    outside = sqrt(max(a, 0.0) ** 2 + max(b, 0.0) ** 2 + max(c, 0.0) ** 2)
    return outside + min(max(a, max(b, c)), 0.0) - obstacles[index, ROUNDING]


@inner_kernel
def distance_to(world: World, frames: np.ndarray, target: int, x: float, y: float, z: float, within: float) -> float:
    """From a point to obstacle ``target``, or to link ``-1 - target``; exact if less than ``within``."""
    if target >= 0:
        return distance_to_obstacle(world.obstacles, target, x, y, z)
    link, tree = -1 - target, world.tree
    x, y, z = x - frames[link, 0, 3], y - frames[link, 1, 3], z - frames[link, 2, 3]
    a = frames[link, 0, 0] * x + frames[link, 1, 0] * y + frames[link, 2, 0] * z
    b = frames[link, 0, 1] * x + frames[link, 1, 1] * y + frames[link, 2, 1] * z
    c = frames[link, 0, 2] * x + frames[link, 1, 2] * y + frames[link, 2, 2] * z
    node = world.roots[link]
    end = world.skip[node]
    while node < end:
        distance = sqrt((a - tree[node, 0]) ** 2 + (b - tree[node, 1]) ** 2 + (c - tree[node, 2]) ** 2) - tree[node, 3]
        if distance < within and world.skip[node] == node + 1:
            within = distance
        node = node + 1 if distance < within else world.skip[node]
    return within


@inner_kernel
def _measure(
    world: World,
    frames: np.ndarray,
    pair: int,
    link: int,
    target: int,
    time: float,
    within: float,
    found: np.ndarray,
    count: int,
) -> int:
    """Add a row to ``found`` if ``link`` is ``within`` m of ``distance_to``'s ``target``. Returns the new count."""
    tree, first_joint = world.tree, max(-1 - target, 0)
    moved, time = world.obstacles[max(target, 0), TRAVELLING:], time if target >= 0 else 0.0
    away_x, away_y, away_z = moved[0] * time, moved[1] * time, moved[2] * time
    node, gap, nearest = world.roots[link], within, -1
    end = world.skip[node]
    while node < end:
        x, y, z = _place(frames, link, tree[node, 0], tree[node, 1], tree[node, 2])
        reach = gap + tree[node, 3]
        distance = distance_to(world, frames, target, x - away_x, y - away_y, z - away_z, reach)
        if distance < reach and world.skip[node] == node + 1:
            gap, nearest = distance - tree[node, 3], node
        node = node + 1 if distance < reach else world.skip[node]
    if nearest < 0:
        return count
    x, y, z = _place(frames, link, tree[nearest, 0], tree[nearest, 1], tree[nearest, 2])
    distance, nudge = gap + tree[nearest, 3], 1e-7
    a, b, c = x - away_x, y - away_y, z - away_z
    normal_x = (distance_to(world, frames, target, a + nudge, b, c, distance + 1e-6) - distance) / nudge
    normal_y = (distance_to(world, frames, target, a, b + nudge, c, distance + 1e-6) - distance) / nudge
    normal_z = (distance_to(world, frames, target, a, b, c + nudge, distance + 1e-6) - distance) / nudge
    found[count, PAIR], found[count, GAP] = pair, gap
    for joint in range(JOINTS):
        along_x, along_y, along_z = _sweep(frames, joint, x, y, z)
        slope = normal_x * along_x + normal_y * along_y + normal_z * along_z
        found[count, SLOPE + joint] = slope if first_joint <= joint < link else 0.0
    return count + 1


@inner_kernel
def survey(world: World, q: np.ndarray, time: float, within: float, frames: np.ndarray, found: np.ndarray) -> int:
    """List in ``found`` every pair whose gap at ``q`` and ``time`` s is under ``within`` m. Returns how many.

    A pair is a link and an obstacle, two links, or a joint and its limit, numbered in that order. Each row holds the
    pair's number, its gap (m, negative in contact) and the gap's slope along each joint (m/rad).
    """
    pose_links(world.origins, q, frames)
    obstacles, count = world.obstacles, 0
    for link in range(LINKS):
        root = world.tree[world.roots[link]]
        x, y, z = _place(frames, link, root[0], root[1], root[2])
        for target in range(len(obstacles)):
            a = x - obstacles[target, CENTRE] - time * obstacles[target, TRAVELLING]
            b = y - obstacles[target, CENTRE + 1] - time * obstacles[target, TRAVELLING + 1]
            c = z - obstacles[target, CENTRE + 2] - time * obstacles[target, TRAVELLING + 2]
            reach = max(root[3] + obstacles[target, BOUND] + within, 0.0)
            if a * a + b * b + c * c < reach * reach and link >= obstacles[target, FIRST_LINK]:
                count = _measure(world, frames, LINKS * target + link, link, target, time, within, found, count)
    solid_pairs = LINKS * len(obstacles)
    for own in range(len(world.link_pairs)):
        first, second = world.link_pairs[own, 0], world.link_pairs[own, 1]
        count = _measure(world, frames, solid_pairs, second, -1 - first, time, within, found, count)
        solid_pairs += 1
    for joint in range(JOINTS):
        gap = METRES_PER_RADIAN * (world.limits[POSITION, joint] - abs(q[joint]))
        if gap < within:
            found[count, PAIR], found[count, GAP] = solid_pairs + joint, gap
            for other in range(JOINTS):
                found[count, SLOPE + other] = -METRES_PER_RADIAN * np.sign(q[joint]) if other == joint else 0.0
            count += 1
    return count


def clearance(
    world: World, poses: np.ndarray, within: float, times: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """For each pose, the least gap, m, and the number of its pair; ``within`` and -1 where all gaps are wider.

    ``times``, s, say how far moving obstacles have got at each pose. Without them, it is now.
    """
    return _clearance(world, np.ascontiguousarray(poses), np.zeros(len(poses)) if times is None else times, within)


@kernel
def _clearance(world: World, poses: np.ndarray, times: np.ndarray, within: float) -> tuple[np.ndarray, np.ndarray]:
    frames, found = workspace(world)
    gaps, pairs = np.full(len(poses), within), np.full(len(poses), -1)
    for index in range(len(poses)):
        for row in range(survey(world, poses[index], times[index], within, frames, found)):
            if found[row, GAP] < gaps[index]:
                gaps[index], pairs[index] = found[row, GAP], int(found[row, PAIR])
    return gaps, pairs


@kernel
def crowding(
    world: World, poses: np.ndarray, times: np.ndarray, margin: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each pose, a cost of coming within ``margin`` m of anything, its gradient, and its Gauss-Newton Hessian.

    Each pair costs the square of how far it is inside the margin, in margins: 1 at contact, and linear past that.
    """
    frames, found = workspace(world)
    cost, gradient = np.zeros(len(poses)), np.zeros((len(poses), JOINTS))
    hessian = np.zeros((len(poses), JOINTS, JOINTS))
    for index in range(len(poses)):
        for row in range(survey(world, poses[index], times[index], margin, frames, found)):
            depth = 1 - found[row, GAP] / margin
            cost[index] += depth * depth if depth < 1 else 2 * depth - 1
            curvature = 2 / (max(depth, 1.0) * margin * margin)
            for joint in range(JOINTS):
                gradient[index, joint] -= 2 * min(depth, 1.0) * found[row, SLOPE + joint] / margin
                for other in range(JOINTS):
                    hessian[index, joint, other] += curvature * found[row, SLOPE + joint] * found[row, SLOPE + other]
    return cost, gradient, hessian


@inner_kernel
def tool_speed(world: World, frames: np.ndarray, velocities: np.ndarray, slope: np.ndarray) -> float:
    """The speed of ``tool_frame``, m/s, with the links posed in ``frames``. Writes its slope along each velocity."""
    x, y, z = _place(frames, JOINTS, world.tool[0], world.tool[1], world.tool[2])
    a, b, c = 0.0, 0.0, 0.0
    for joint in range(JOINTS):
        along_x, along_y, along_z = _sweep(frames, joint, x, y, z)
        a, b, c = a + along_x * velocities[joint], b + along_y * velocities[joint], c + along_z * velocities[joint]
    speed = sqrt(a * a + b * b + c * c) + 1e-12
    for joint in range(JOINTS):
        along_x, along_y, along_z = _sweep(frames, joint, x, y, z)
        slope[joint] = (a * along_x + b * along_y + c * along_z) / speed
    return speed


@kernel
def link_frames(world: World, poses: np.ndarray) -> np.ndarray:
    """For each pose, every link's frame in ``base_link`` as [rotation | position]. Joints turn about their z."""
    frames = np.zeros((len(poses), LINKS, 3, 4))
    for index in range(len(poses)):
        pose_links(world.origins, poses[index], frames[index])
    return frames


@kernel
def tool_position(world: World, poses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each pose, ``tool_frame`` in ``base_link``, m, and its Jacobian (3, 6), m/rad."""
    frames = np.zeros((LINKS, 3, 4))
    positions, jacobians = np.empty((len(poses), 3)), np.empty((len(poses), 3, JOINTS))
    for index in range(len(poses)):
        pose_links(world.origins, poses[index], frames)
        x, y, z = _place(frames, JOINTS, world.tool[0], world.tool[1], world.tool[2])
        positions[index, 0], positions[index, 1], positions[index, 2] = x, y, z
        for joint in range(JOINTS):
            along = _sweep(frames, joint, x, y, z)
            for axis in range(3):
                jacobians[index, axis, joint] = along[axis]
    return positions, jacobians
