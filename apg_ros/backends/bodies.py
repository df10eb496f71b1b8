"""The names of the things that can touch."""

from collections.abc import Sequence

from apg_ros.arm.gaps import HELD
from apg_ros.arm.obstacle import Obstacle
from apg_ros.arm.robot import Robot
from apg_ros.arm.world import TABLE

HELD_BODY = "held"
THINNEST = 0.001  # m: a held sheet may be given no thickness, but a simulator needs some


def body_names(robot: Robot, obstacles: Sequence[Obstacle], table: str) -> dict[str, str]:
    """What a contact calls each of a simulator's bodies: the links, ``table``, ``held``, and ``obstacle_0`` onwards."""
    names = {link: link for link in robot.links} | {table: TABLE.name, HELD_BODY: HELD}
    return names | {f"obstacle_{index}": f"'{obstacle.name}'" for index, obstacle in enumerate(obstacles)}
