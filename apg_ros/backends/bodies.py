"""The names of the things that can touch."""

from collections.abc import Sequence

from apg_ros.arm.obstacle import Obstacle
from apg_ros.arm.robot import gen3_lite
from apg_ros.arm.world import TABLE


def body_names(obstacles: Sequence[Obstacle], table: str) -> dict[str, str]:
    """What a contact calls each of a simulator's bodies: the links, ``table``, and ``obstacle_0`` onwards."""
    names = {link: link for link in gen3_lite().links} | {table: TABLE.name}
    return names | {f"obstacle_{index}": f"'{obstacle.name}'" for index, obstacle in enumerate(obstacles)}
