"""Packs the robot and its obstacles for the geometry kernels, and names what they find."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from apg_ros.arm.geometry import LINKS, METRES_PER_RADIAN, World
from apg_ros.arm.obstacle import Obstacle
from apg_ros.arm.robot import LINKS_ON_TABLE, SELF_COLLISION_PAIRS, gen3_lite

TABLE = Obstacle("the table", "box", np.array([0.0, 0.0, -1.0]), np.array([20.0, 20.0, 2.0]))


def build_world(obstacles: Sequence[Obstacle] = (), speed_scale: float = 1.0, first_link: int = 1) -> World:
    """The Gen3 Lite on its table among ``obstacles``, allowed ``speed_scale`` of its joint speeds.

    Links before ``first_link`` are not measured against obstacles: no motion changes the base's gaps.
    """
    robot = gen3_lite()
    tree, skip, roots, lever = _body()
    return World(
        origins=robot.origins,
        tool=robot.tool,
        tree=tree,
        skip=skip,
        roots=roots,
        link_pairs=np.array(SELF_COLLISION_PAIRS),
        lever=lever,
        limits=np.array([robot.position_limit, speed_scale * robot.speed_limit, robot.acceleration_limit]),
        obstacles=np.array([_row(TABLE, LINKS_ON_TABLE), *(_row(obstacle, first_link) for obstacle in obstacles)]),
    )


def describe_pair(pair: int, obstacles: Sequence[Obstacle]) -> str:
    """The two things behind a pair's number, such as ``forearm_link and 'shelf'``."""
    robot = gen3_lite()
    names = [TABLE.name, *(f"'{obstacle.name}'" for obstacle in obstacles)]
    if pair < LINKS * len(names):
        return f"{robot.links[pair % LINKS]} and {names[pair // LINKS]}"
    own = [f"{robot.links[first]} and {robot.links[second]}" for first, second in SELF_COLLISION_PAIRS]
    return (own + [f"{joint} and its limit" for joint in robot.joints])[pair - LINKS * len(names)]


def _row(obstacle: Obstacle, first_link: int) -> np.ndarray:
    # A sphere is a box of no size with rounded corners.
    extent = [0, 0, 0, obstacle.size[0] / 2] if obstacle.shape == "sphere" else [*obstacle.size / 2, 0]
    return np.array([*obstacle.position, *obstacle.rotation.ravel(), *extent, obstacle.shape == "cylinder", first_link])


@cache
def _body() -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    robot = gen3_lite()
    tree: list[np.ndarray] = []
    skip: list[int] = []
    roots = np.array([_grow(spheres, tree, skip) for spheres in robot.spheres])
    reach = [float(np.linalg.norm(spheres[:, :3], axis=1).max()) for spheres in robot.spheres]
    for link in reversed(range(1, LINKS - 1)):
        reach[link] = max(reach[link], reach[link + 1] + float(np.linalg.norm(robot.origins[link, :, 3])))
    return np.array(tree), np.array(skip), roots, np.maximum(reach[1:], METRES_PER_RADIAN)


def _grow(spheres: np.ndarray, tree: list[np.ndarray], skip: list[int]) -> int:
    """Append a bounding sphere and, beneath it, the two halves of ``spheres``. Returns the new node."""
    centres, radii = spheres[:, :3], spheres[:, 3:]
    middle = ((centres - radii).min(axis=0) + (centres + radii).max(axis=0)) / 2
    node = len(tree)
    tree.append(np.append(middle, (np.linalg.norm(centres - middle, axis=1) + radii[:, 0]).max()))
    skip.append(0)
    if len(spheres) > 1:
        in_line = spheres[np.argsort(centres[:, np.ptp(centres, axis=0).argmax()])]
        for part in np.array_split(in_line, 2 if len(spheres) > 5 else len(spheres)):
            _grow(part, tree, skip)
    skip[node] = len(tree)
    return node
