"""Single gaps, for the code that reasons about them rather than steering by them."""

from collections.abc import Sequence

import numpy as np

from apg_ros.arm.geometry import GAP, PAIR, clearance, distance_to_obstacle, survey, workspace
from apg_ros.arm.kinematics import World, link_frames
from apg_ros.arm.obstacle import Obstacle
from apg_ros.arm.robot import Robot
from apg_ros.arm.world import describe_pair
from apg_ros.jit import kernel

GRIPPER, HELD_OBJECT = -2, -1  # columns of ``link_gaps``


def narrowest(
    robot: Robot, world: World, obstacles: Sequence[Obstacle], pose: np.ndarray, within: float
) -> tuple[float, str]:
    """The least gap at ``pose``, m, and what it is between; ``within`` and no names if all gaps are wider."""
    (gap,), (pair,) = clearance(world, pose[None], within)
    return (within, "") if pair < 0 else (float(gap), describe_pair(robot, pair, obstacles))


def obstacle_gaps(world: World, poses: np.ndarray, within: float) -> np.ndarray:
    """At each pose, the least gap to an obstacle other than the table, m; ``within`` at most."""
    return np.array([link_gaps(world, pose.copy(), within)[1:].min(initial=within) for pose in poses])


@kernel
def link_gaps(world: World, pose: np.ndarray, within: float) -> np.ndarray:
    """The gap between each row of ``World.obstacles`` and each link, m; ``within`` at most."""
    frames, found = workspace(world)
    gaps = np.full(len(world.obstacles) * len(world.roots), within)
    for row in range(survey(world, pose, 0.0, within, frames, found)):
        if found[row, PAIR] < len(gaps):
            gaps[int(found[row, PAIR])] = found[row, GAP]
    return gaps.reshape(-1, len(world.roots))


def finger_gaps(robot: Robot, world: World, pose: np.ndarray, closure: float) -> np.ndarray:
    """The gap between each row of ``World.obstacles`` and each of the two fingers, m."""
    spheres = robot.finger_spheres(closure)
    frame = link_frames(world, pose[None].copy())[0, robot.palm]
    gaps = point_gaps(world.obstacles, spheres[:, :3] @ frame[:, :3].T + frame[:, 3]) - spheres[:, 3]
    on_the_left = spheres[:, 1] > 0
    return np.column_stack([gaps[:, side].min(axis=1, initial=np.inf) for side in (on_the_left, ~on_the_left)])


@kernel
def point_gaps(obstacles: np.ndarray, points: np.ndarray) -> np.ndarray:
    """From each row of ``World.obstacles`` to each point, m."""
    distances = np.empty((len(obstacles), len(points)))
    for row in range(len(obstacles)):
        for index in range(len(points)):
            distances[row, index] = distance_to_obstacle(
                obstacles, row, points[index, 0], points[index, 1], points[index, 2]
            )
    return distances
