"""The things in a simulator that can touch, or be carried."""

from collections.abc import Sequence

import numpy as np

from apg_ros.arm.obstacle import Obstacle
from apg_ros.arm.robot import Robot
from apg_ros.arm.world import HELD, TABLE

HELD_BODY = "held"
THINNEST = 0.001  # m: a held sheet may be given no thickness, but a simulator needs some
LARGEST_CARRIED = 0.4  # m along any side
WIDEST_CARRIED = 0.12  # m along its shortest
MOST_PORTABLE = 100  # obstacles, since each one slows a simulator down
PARKED = np.array([0.0, 0.0, -100.0])  # m: where a simulator keeps a body that is out of play


def body_names(robot: Robot, obstacles: Sequence[Obstacle], table: str) -> dict[str, str]:
    """What a contact calls each of a simulator's bodies: the links, ``table``, ``held``, and ``obstacle_0`` onwards."""
    names = {link: link for link in robot.links} | {table: TABLE.name, HELD_BODY: HELD}
    names |= {finger.link: robot.links[robot.palm] for finger in robot.fingers}
    return names | {f"obstacle_{index}": f"'{obstacle.name}'" for index, obstacle in enumerate(obstacles)}


def portable(obstacles: Sequence[Obstacle]) -> list[int]:
    """The numbers of the obstacles that the gripper can carry, the nearest to the base first."""
    small = [
        index
        for index, obstacle in enumerate(obstacles)
        if obstacle.size.max() <= LARGEST_CARRIED and obstacle.size.min() <= WIDEST_CARRIED
    ]
    return sorted(small, key=lambda index: float(np.linalg.norm(obstacles[index].position)))[:MOST_PORTABLE]
