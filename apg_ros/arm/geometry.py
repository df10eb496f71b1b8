"""The gaps between the arm and all that it must keep away from.

One kernel, ``survey``, measures every gap and its slope. The guard, the route search and the learner all use it.
"""

from math import cos, pi, sin, sqrt

import numpy as np

from apg_ros.arm.kinematics import POSITION, World, place, pose_links, sweep
from apg_ros.jit import inner_kernel, kernel

# Columns of World.obstacles.
CENTRE = 0  # x, y, z, m
ROTATION = 3  # nine numbers, row by row
HALF_SIZE = 12  # x, y, z, m
ROUNDING = 15  # m by which the shape is grown all round
IS_CYLINDER = 16
FIRST_LINK = 17  # the links before this one are not measured against it
BOUND = 18  # m: the radius of a sphere around all of it
ALLOWANCE = 19  # m that are added to the held object's gap, which may then touch it
TRAVELLING = 20  # its velocity: x, y, z, m/s
PAIR, GAP, SLOPE = range(3)  # columns of a survey's findings; the slope takes one for each joint
# A joint limit counts as a wall this many metres away per radian, so that one margin serves for everything.
METRES_PER_RADIAN = 0.4
TILT_WALLS = 8  # So does a limit on the tilt. It is a pyramid, since a cone is too curved to be linearised.

Box = tuple[tuple[float, float, float], tuple[float, float, float]]  # its lowest and highest corners, m


@kernel
def workspace(world: World) -> tuple[np.ndarray, np.ndarray]:
    """Room for ``survey``: the links' frames, and a row of findings for every pair."""
    joints = len(world.origins)
    links = len(world.roots)
    pairs = links * len(world.obstacles) + len(world.link_pairs) + joints + TILT_WALLS
    return np.zeros((links, 3, 4)), np.empty((pairs, SLOPE + joints))


@inner_kernel
def distance_to_obstacle(obstacles: np.ndarray, index: int, x: float, y: float, z: float) -> float:
    """From a point to an obstacle's surface, m; negative inside."""
    x, y, z = x - obstacles[index, CENTRE], y - obstacles[index, CENTRE + 1], z - obstacles[index, CENTRE + 2]
    a = obstacles[index, ROTATION] * x + obstacles[index, ROTATION + 3] * y + obstacles[index, ROTATION + 6] * z
    b = obstacles[index, ROTATION + 1] * x + obstacles[index, ROTATION + 4] * y + obstacles[index, ROTATION + 7] * z
    c = obstacles[index, ROTATION + 2] * x + obstacles[index, ROTATION + 5] * y + obstacles[index, ROTATION + 8] * z
    # a, b and c were the point in the obstacle's frame. They become how far it is beyond each pair of faces.
    if obstacles[index, IS_CYLINDER]:
        a, b = sqrt(a * a + b * b) - obstacles[index, HALF_SIZE], -1e9
    else:
        a, b = abs(a) - obstacles[index, HALF_SIZE], abs(b) - obstacles[index, HALF_SIZE + 1]
    c = abs(c) - obstacles[index, HALF_SIZE + 2]
    outside = sqrt(max(a, 0.0) ** 2 + max(b, 0.0) ** 2 + max(c, 0.0) ** 2)
    return outside + min(max(a, max(b, c)), 0.0) - obstacles[index, ROUNDING]


@inner_kernel
def arm_box(world: World, frames: np.ndarray, within: float) -> Box:
    """Along the base's axes, around all that is ``within`` m of the posed arm."""
    low_x = low_y = low_z = np.inf
    high_x = high_y = high_z = -np.inf
    for link in range(len(world.roots)):
        root = world.tree[world.roots[link]]
        x, y, z = place(frames, link, root[0], root[1], root[2])
        reach = root[3] + within
        low_x, low_y, low_z = min(low_x, x - reach), min(low_y, y - reach), min(low_z, z - reach)
        high_x, high_y, high_z = max(high_x, x + reach), max(high_y, y + reach), max(high_z, z + reach)
    return (low_x, low_y, low_z), (high_x, high_y, high_z)


@inner_kernel
def is_outside(box: Box, obstacles: np.ndarray, index: int, time: float) -> bool:
    """The broad phase: whether an obstacle is surely outside ``box`` at ``time`` s."""
    low, high = box
    bound = obstacles[index, BOUND]
    for axis in range(3):
        centre = obstacles[index, CENTRE + axis] + time * obstacles[index, TRAVELLING + axis]
        if centre + bound < low[axis] or centre - bound > high[axis]:
            return True
    return False


@inner_kernel
def distance_to(world: World, frames: np.ndarray, target: int, x: float, y: float, z: float, within: float) -> float:
    """From a point to obstacle ``target``, or to link ``-1 - target``; exact if less than ``within``."""
    if target >= 0:
        return distance_to_obstacle(world.obstacles, target, x, y, z)
    link = -1 - target
    tree = world.tree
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
    tree = world.tree
    first_joint = max(-1 - target, 0)
    velocity = world.obstacles[max(target, 0), TRAVELLING:]
    time = time if target >= 0 else 0.0  # only obstacles travel
    away_x, away_y, away_z = velocity[0] * time, velocity[1] * time, velocity[2] * time
    allowance = world.obstacles[target, ALLOWANCE] if target >= 0 and link > len(world.origins) else 0.0
    node = world.roots[link]
    gap = within - allowance
    nearest = -1
    end = world.skip[node]
    while node < end:
        x, y, z = place(frames, link, tree[node, 0], tree[node, 1], tree[node, 2])
        reach = gap + tree[node, 3]
        distance = distance_to(world, frames, target, x - away_x, y - away_y, z - away_z, reach)
        if distance < reach and world.skip[node] == node + 1:
            gap = distance - tree[node, 3]
            nearest = node
        node = node + 1 if distance < reach else world.skip[node]
    if nearest < 0:
        return count
    x, y, z = place(frames, link, tree[nearest, 0], tree[nearest, 1], tree[nearest, 2])
    distance = gap + tree[nearest, 3]
    nudge = 1e-7
    a, b, c = x - away_x, y - away_y, z - away_z
    normal_x = (distance_to(world, frames, target, a + nudge, b, c, distance + 1e-6) - distance) / nudge
    normal_y = (distance_to(world, frames, target, a, b + nudge, c, distance + 1e-6) - distance) / nudge
    normal_z = (distance_to(world, frames, target, a, b, c + nudge, distance + 1e-6) - distance) / nudge
    found[count, PAIR] = pair
    found[count, GAP] = gap + allowance
    for joint in range(len(world.origins)):
        along_x, along_y, along_z = sweep(frames, joint, x, y, z)
        slope = normal_x * along_x + normal_y * along_y + normal_z * along_z
        found[count, SLOPE + joint] = slope if first_joint <= joint < link else 0.0
    return count + 1


@inner_kernel
def _tilt_gaps(world: World, frames: np.ndarray, within: float, first_pair: int, found: np.ndarray, count: int) -> int:
    """Add a row to ``found`` for each wall of the limit on the tilt that is ``within`` m. Returns the new count."""
    joints = len(world.origins)
    x, y, z = place(frames, joints, world.upright[0], world.upright[1], world.upright[2])
    x, y, z = x - frames[joints, 0, 3], y - frames[joints, 1, 3], z - frames[joints, 2, 3]
    bound = world.upright[3] if z > 0 else -1.0  # upside down, it would not lean either
    for wall in range(TILT_WALLS):
        out_x, out_y = cos(2 * pi * wall / TILT_WALLS), sin(2 * pi * wall / TILT_WALLS)
        gap = METRES_PER_RADIAN * (bound - x * out_x - y * out_y)
        if gap < within:
            found[count, PAIR] = first_pair + wall
            found[count, GAP] = gap
            for joint in range(joints):
                axis_x, axis_y, axis_z = frames[joint + 1, 0, 2], frames[joint + 1, 1, 2], frames[joint + 1, 2, 2]
                leaning = (axis_y * z - axis_z * y) * out_x + (axis_z * x - axis_x * z) * out_y
                found[count, SLOPE + joint] = -METRES_PER_RADIAN * leaning
            count += 1
    return count


@inner_kernel
def limit_gaps(
    world: World, q: np.ndarray, frames: np.ndarray, within: float, first_pair: int, found: np.ndarray, count: int
) -> int:
    """Add a row to ``found`` for each limit, of a joint or of the tilt, that is ``within`` m. Returns the new count."""
    joints = len(world.origins)
    for joint in range(joints):
        gap = METRES_PER_RADIAN * (world.limits[POSITION, joint] - abs(q[joint]))
        if gap < within:
            found[count, PAIR] = first_pair + joint
            found[count, GAP] = gap
            for other in range(joints):
                found[count, SLOPE + other] = -METRES_PER_RADIAN * np.sign(q[joint]) if other == joint else 0.0
            count += 1
    return _tilt_gaps(world, frames, within, first_pair + joints, found, count) if world.upright[3] else count


@inner_kernel
def survey(world: World, q: np.ndarray, time: float, within: float, frames: np.ndarray, found: np.ndarray) -> int:
    """List in ``found`` every pair whose gap at ``q`` and ``time`` s is under ``within`` m. Returns how many.

    A pair is a link and an obstacle, two links, a joint and its limit, or the tilt and its, numbered in that order.
    Each row holds the pair's number, its gap (m, negative in contact) and its slope along each joint (m/rad).
    """
    links = len(world.roots)
    pose_links(world.origins, q, frames)
    obstacles = world.obstacles
    box = arm_box(world, frames, max(within, 0.0))
    count = 0
    for target in range(len(obstacles)):
        if is_outside(box, obstacles, target, time):
            continue
        for link in range(int(obstacles[target, FIRST_LINK]), links):
            root = world.tree[world.roots[link]]
            x, y, z = place(frames, link, root[0], root[1], root[2])
            a = x - obstacles[target, CENTRE] - time * obstacles[target, TRAVELLING]
            b = y - obstacles[target, CENTRE + 1] - time * obstacles[target, TRAVELLING + 1]
            c = z - obstacles[target, CENTRE + 2] - time * obstacles[target, TRAVELLING + 2]
            reach = max(root[3] + obstacles[target, BOUND] + within, 0.0)
            if a * a + b * b + c * c < reach * reach:
                count = _measure(world, frames, links * target + link, link, target, time, within, found, count)
    solid_pairs = links * len(obstacles)
    for own in range(len(world.link_pairs)):
        first = world.link_pairs[own, 0]
        second = world.link_pairs[own, 1]
        count = _measure(world, frames, solid_pairs, second, -1 - first, time, within, found, count)
        solid_pairs += 1
    return limit_gaps(world, q, frames, within, solid_pairs, found, count)


def clearance(
    world: World, poses: np.ndarray, within: float, times: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """For each pose, the least gap, m, and the number of its pair; ``within`` and -1 where all gaps are wider.

    ``times``, s, say how far moving obstacles have got at each pose. Without them, it is now.
    """
    return _clearance(world, np.ascontiguousarray(poses), np.zeros(len(poses)) if times is None else times, within)


def is_clear(world: World, poses: np.ndarray, gap: float) -> np.ndarray:
    """Which poses keep ``gap`` m from everything."""
    _, pairs = clearance(world, poses, gap)
    return pairs < 0


@kernel
def _clearance(world: World, poses: np.ndarray, times: np.ndarray, within: float) -> tuple[np.ndarray, np.ndarray]:
    frames, found = workspace(world)
    gaps = np.full(len(poses), within)
    pairs = np.full(len(poses), -1)
    for index in range(len(poses)):
        for row in range(survey(world, poses[index], times[index], within, frames, found)):
            if found[row, GAP] < gaps[index]:
                gaps[index] = found[row, GAP]
                pairs[index] = int(found[row, PAIR])
    return gaps, pairs


@kernel
def crowding(
    world: World, poses: np.ndarray, times: np.ndarray, margin: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each pose, a cost of coming within ``margin`` m of anything, its gradient, and its Gauss-Newton Hessian.

    Each pair costs the square of how far it is inside the margin, in margins: 1 at contact, and linear past that.
    """
    joints = len(world.origins)
    frames, found = workspace(world)
    cost = np.zeros(len(poses))
    gradient = np.zeros((len(poses), joints))
    hessian = np.zeros((len(poses), joints, joints))
    for index in range(len(poses)):
        for row in range(survey(world, poses[index], times[index], margin, frames, found)):
            depth = 1 - found[row, GAP] / margin
            cost[index] += depth * depth if depth < 1 else 2 * depth - 1
            curvature = 2 / (max(depth, 1.0) * margin * margin)
            for joint in range(joints):
                gradient[index, joint] -= 2 * min(depth, 1.0) * found[row, SLOPE + joint] / margin
                for other in range(joints):
                    hessian[index, joint, other] += curvature * found[row, SLOPE + joint] * found[row, SLOPE + other]
    return cost, gradient, hessian
