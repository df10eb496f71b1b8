"""Names the two things behind a gap, and tells a held object from the gripper that holds it."""

from collections.abc import Sequence

import numpy as np

from apg_ros.arm.geometry import clearance
from apg_ros.arm.kinematics import World
from apg_ros.arm.obstacle import Obstacle
from apg_ros.arm.robot import Robot
from apg_ros.arm.world import build_world, describe_pair

HELD = "the held object"


def narrowest(
    robot: Robot, world: World, obstacles: Sequence[Obstacle], pose: np.ndarray, within: float
) -> tuple[float, str]:
    """The least gap at ``pose``, m, and what it is between; ``within`` and no names if all gaps are wider."""
    (gap,), (pair,) = clearance(world, pose[None], within)
    if pair < 0:
        return within, ""
    names = describe_pair(robot, pair, obstacles)
    bare = build_world(robot)
    empty_handed = world._replace(tree=bare.tree, skip=bare.skip, roots=bare.roots)
    if clearance(empty_handed, pose[None], within)[0][0] > gap + 1e-9:
        names = names.replace(robot.links[-1], HELD, 1)
    return float(gap), names
