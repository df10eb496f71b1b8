"""The gaps around one pose, to first order, so that the many poses near it need no geometry of their own.

``survey`` gives a link's least gap, which has kinks. Here every near sphere has a row, and each row is smooth.
"""

from math import sqrt

import numpy as np

from apg_ros.arm.geometry import (
    ALLOWANCE,
    FIRST_LINK,
    GAP,
    METRES_PER_RADIAN,
    PAIR,
    SLOPE,
    TRAVELLING,
    arm_box,
    distance_to_obstacle,
    is_outside,
    limit_gaps,
)
from apg_ros.arm.kinematics import POSITION, World, place, pose_links, sweep
from apg_ros.jit import inner_kernel

RATE = -1  # the last column, one more than a survey has: how fast the gap grows as its obstacle moves, m/s
MOST_ROWS = 384
NUDGE = 1e-7  # m


@inner_kernel
def place_spheres(world: World, pose: np.ndarray, frames: np.ndarray, centres: np.ndarray) -> None:
    """Write the links' ``frames``, and the centre of each node of ``world.tree`` in ``base_link``."""
    pose_links(world.origins, pose, frames)
    tree = world.tree
    for link in range(len(world.roots)):
        for node in range(world.roots[link], world.skip[world.roots[link]]):
            x, y, z = place(frames, link, tree[node, 0], tree[node, 1], tree[node, 2])
            centres[node, 0] = x
            centres[node, 1] = y
            centres[node, 2] = z


@inner_kernel
def lever_of(
    world: World, pose: np.ndarray, frames: np.ndarray, centres: np.ndarray, joint: int, within: float
) -> float:
    """Like ``world.lever``, m, but tighter: it holds only from this pose, and for gaps under ``within`` m."""
    to_limit = METRES_PER_RADIAN * (world.limits[POSITION, joint] - abs(pose[joint]))
    lever = METRES_PER_RADIAN if world.upright[3] else METRES_PER_RADIAN * within / max(to_limit, within)
    for link in range(joint + 1, len(world.roots)):
        root = world.roots[link]
        x, y, z = sweep(frames, joint, centres[root, 0], centres[root, 1], centres[root, 2])
        lever = max(lever, sqrt(x * x + y * y + z * z) + world.tree[root, 3])
    return min(lever, world.lever[joint])


@inner_kernel
def _write_slope(
    frames: np.ndarray,
    joints: tuple[int, int],
    point: tuple[float, float, float],
    normal: tuple[float, float, float],
    rows: np.ndarray,
    row: int,
) -> None:
    """The slope of a gap that grows as ``point`` moves along ``normal``, if only that range of ``joints`` moves it."""
    for joint in range(len(frames) - 2):
        x, y, z = sweep(frames, joint, point[0], point[1], point[2])
        slope = normal[0] * x + normal[1] * y + normal[2] * z
        rows[row, SLOPE + joint] = slope if joints[0] <= joint < joints[1] else 0.0


@inner_kernel
def list_gaps(
    world: World,
    pose: np.ndarray,
    time: float,
    listed: float,
    least: float,
    frames: np.ndarray,
    centres: np.ndarray,
    stack: np.ndarray,
    rows: np.ndarray,
) -> tuple[int, float]:
    """Write a row for each sphere within ``listed`` m of anything, after ``place_spheres``.

    Returns how many there are, of which only ``MOST_ROWS`` are written, and the least gap if it is under ``least`` m.
    """
    joints = len(world.origins)
    links = len(world.roots)
    tree = world.tree
    skip = world.skip
    obstacles = world.obstacles
    solid_pairs = links * len(obstacles) + len(world.link_pairs)
    for row in range(limit_gaps(world, pose, frames, least, solid_pairs, rows, 0)):
        least = min(least, rows[row, GAP])
    count = limit_gaps(world, pose, frames, listed, solid_pairs, rows, 0)
    for row in range(count):
        rows[row, RATE] = 0.0

    box = arm_box(world, frames, max(least, listed))
    for target in range(len(obstacles)):
        if is_outside(box, obstacles, target, time):
            continue
        speed_x = obstacles[target, TRAVELLING]
        speed_y = obstacles[target, TRAVELLING + 1]
        speed_z = obstacles[target, TRAVELLING + 2]
        for link in range(int(obstacles[target, FIRST_LINK]), links):
            allowance = obstacles[target, ALLOWANCE] if link > joints else 0.0
            node = world.roots[link]
            end = skip[node]
            while node < end:
                point = centres[node, 0], centres[node, 1], centres[node, 2]
                x = point[0] - time * speed_x
                y = point[1] - time * speed_y
                z = point[2] - time * speed_z
                distance = distance_to_obstacle(obstacles, target, x, y, z)
                gap = distance - tree[node, 3] + allowance
                if gap >= max(least, listed):
                    node = skip[node]
                    continue
                if skip[node] == node + 1:
                    least = min(least, gap)
                    if gap < listed and count < MOST_ROWS:
                        normal = (
                            (distance_to_obstacle(obstacles, target, x + NUDGE, y, z) - distance) / NUDGE,
                            (distance_to_obstacle(obstacles, target, x, y + NUDGE, z) - distance) / NUDGE,
                            (distance_to_obstacle(obstacles, target, x, y, z + NUDGE) - distance) / NUDGE,
                        )
                        rows[count, PAIR] = links * target + link
                        rows[count, GAP] = gap
                        rows[count, RATE] = -(normal[0] * speed_x + normal[1] * speed_y + normal[2] * speed_z)
                        _write_slope(frames, (0, link), point, normal, rows, count)
                    if gap < listed:
                        count += 1
                node += 1

    for own in range(len(world.link_pairs)):
        first = world.link_pairs[own, 0]
        second = world.link_pairs[own, 1]
        stack[0, 0] = world.roots[first]
        stack[0, 1] = world.roots[second]
        depth = 1
        while depth:
            depth -= 1
            one = stack[depth, 0]
            other = stack[depth, 1]
            point = centres[other, 0], centres[other, 1], centres[other, 2]
            x = point[0] - centres[one, 0]
            y = point[1] - centres[one, 1]
            z = point[2] - centres[one, 2]
            distance = sqrt(x * x + y * y + z * z) + 1e-12
            gap = distance - tree[one, 3] - tree[other, 3]
            if gap >= max(least, listed):
                continue
            one_is_leaf = skip[one] == one + 1
            other_is_leaf = skip[other] == other + 1
            if one_is_leaf and other_is_leaf:
                least = min(least, gap)
                if gap < listed and count < MOST_ROWS:
                    rows[count, PAIR] = links * len(obstacles) + own
                    rows[count, GAP] = gap
                    rows[count, RATE] = 0.0
                    _write_slope(
                        frames, (first, second), point, (x / distance, y / distance, z / distance), rows, count
                    )
                if gap < listed:
                    count += 1
                continue
            split_one = other_is_leaf or (not one_is_leaf and tree[one, 3] > tree[other, 3])
            parent = one if split_one else other
            child = parent + 1
            while child < skip[parent]:
                stack[depth, 0], stack[depth, 1] = (child, other) if split_one else (one, child)
                depth += 1
                child = skip[child]
    return count, least
