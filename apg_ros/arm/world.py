"""Packs the robot and its obstacles for the geometry kernels, and names what they find."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from math import cos, pi, sin

import numpy as np

from apg_ros.arm.geometry import (
    ALLOWANCE,
    BOUND,
    CENTRE,
    FIRST_LINK,
    HALF_SIZE,
    IS_CYLINDER,
    METRES_PER_RADIAN,
    ROTATION,
    ROUNDING,
    TILT_WALLS,
    TRAVELLING,
)
from apg_ros.arm.kinematics import World
from apg_ros.arm.obstacle import Obstacle
from apg_ros.arm.packed import packed
from apg_ros.arm.robot import Robot
from apg_ros.settings import CellSettings, Settings

TABLE = Obstacle("the table", "box", np.array([0.0, 0.0, -1.0]), np.array([20.0, 20.0, 2.0]))
HELD = "the held object"
TILT = "the held object's tilt"
ITS_LIMIT = " and its limit"
MOST_TILT = 0.15  # rad, of an object that is carried upright
TILT_RESERVE = 0.02  # rad of that which the guard keeps in hand
NOTHING = np.array([[0.0, 0.0, 0.0, -1000.0]])  # a sphere that is far from everything
TIMING_ERROR = 0.2  # s: a moving obstacle is taken to be larger by the way that it goes in this time
HELD_CELL = 0.02  # m: the spacing of the grid of spheres that covers a held object
MOST_HELD_CELLS = 8  # along a side

ArmLimits = tuple[tuple[float, ...], tuple[float, ...]]  # speeds, rad/s, and accelerations, rad/s²


@dataclass(frozen=True)
class Grip:
    """How far the gripper is closed, and what holds for the object in it."""

    closure: float = 0.0  # from 0, open, to 1, closed
    upright: tuple[float, ...] = ()  # a direction in tool_frame that must stay within MOST_TILT of straight up
    support: str = ""  # the name of the one obstacle that the held object may touch,
    overlap: float = 0.0  # and by how much its spheres may reach into that, m


OPEN = Grip()


def fixtures(cell: CellSettings) -> tuple[Obstacle, ...]:
    """The table, and then the tool if there is one."""
    table = replace(TABLE, position=TABLE.position + np.array([0, 0, cell.table_height]))
    tool = Obstacle("tool", "box", np.array(cell.tool_offset), np.array(cell.tool_size), held=True)
    return (table, tool) if any(cell.tool_size) else (table,)


def build_world(
    robot: Robot,
    obstacles: Sequence[Obstacle] = (),
    settings: Settings | None = None,
    reported: ArmLimits | None = None,
    first_link: int = 1,
    grip: Grip = OPEN,
) -> World:
    """``robot`` on its table among ``obstacles``, within the URDF's limits and any ``reported`` by the arm.

    Links before ``first_link`` are not measured against obstacles: no motion changes the base's gaps.
    """
    settings = settings or Settings()
    rated = np.array([robot.speed_limit, robot.acceleration_limit])
    wanted = np.array([robot.speed_limit * settings.reach.speed_scale, robot.acceleration_limit])
    limits = np.minimum(wanted, reported or rated)
    table, *tool = fixtures(settings.cell)
    given = packed(obstacles)
    held = [_cover(robot, obstacle) for obstacle in (*given.where(given.table["held"]), *tool)]
    tree, skip, roots, lever = _body(robot, grip.closure, np.concatenate(held or [NOTHING]).tobytes())
    standing = ~given.table["held"]
    rows = _rows(np.concatenate([packed([table]).table, given.table[standing]]), first_link)
    rows[0, FIRST_LINK] = robot.links_on_table
    if grip.support:
        supporting = np.array([table.name, *given.names])[np.append(True, standing)] == grip.support
        rows[supporting, ALLOWANCE] = settings.guard.margin + grip.overlap
    return World(
        origins=robot.origins,
        tool=robot.tool,
        tree=tree,
        skip=skip,
        roots=roots,
        link_pairs=np.array(_link_pairs(robot)),
        lever=lever,
        limits=np.vstack([robot.position_limit, limits]),
        obstacles=rows,
        obstacle_speed=float(np.linalg.norm(rows[:, TRAVELLING:], axis=1).max()),
        tool_speed=settings.guard.tool_speed,
        upright=_tilt_limit(robot, grip, settings.guard.margin),
    )


def world_after(world: World, elapsed: float) -> World:
    """The same world, with its time 0 moved on by ``elapsed`` s."""
    rows = world.obstacles.copy()
    rows[:, CENTRE : CENTRE + 3] += elapsed * rows[:, TRAVELLING:]
    return world._replace(obstacles=rows)


def obstacle_names(obstacles: Sequence[Obstacle]) -> list[str]:
    """What to call each row of ``World.obstacles`` in a message."""
    return [TABLE.name, *(f"'{obstacle.name}'" for obstacle in obstacles if not obstacle.held)]


def describe_pair(robot: Robot, pair: int, obstacles: Sequence[Obstacle]) -> str:
    """The two things behind a pair's number, such as ``forearm_link and 'shelf'``."""
    links = [*robot.links, HELD]
    names = obstacle_names(obstacles)
    obstacle, link = divmod(pair, len(links))
    if obstacle < len(names):
        return f"{links[link]} and {names[obstacle]}"
    own = [f"{links[first]} and {links[second]}" for first, second in _link_pairs(robot)]
    limits = [name + ITS_LIMIT for name in (*robot.joints, *[TILT] * TILT_WALLS)]
    return (own + limits)[pair - len(links) * len(names)]


def _link_pairs(robot: Robot) -> list[tuple[int, int]]:
    """Those that can touch. What is held can touch whatever the gripper can."""
    held = len(robot.links)
    pairs = robot.self_collision_pairs
    return [*pairs, *((first, held) for first, second in pairs if second == held - 1)]


def _tilt_limit(robot: Robot, grip: Grip, margin: float) -> np.ndarray:
    """``World.upright``. With ``margin`` kept from its walls, even the pyramid's edges are inside the limit."""
    if not grip.upright:
        return np.zeros(4)
    inside = sin(MOST_TILT - TILT_RESERVE) * cos(pi / TILT_WALLS)
    return np.append(robot.tool[:, :3] @ grip.upright, inside + margin / METRES_PER_RADIAN)


def _rows(table: np.ndarray, first_link: int) -> np.ndarray:
    """``World.obstacles``, from a ``Packed`` table; ``geometry`` names its columns."""
    rows = np.zeros((len(table), TRAVELLING + 3))
    rows[:, CENTRE : CENTRE + 3] = table["position"]
    rows[:, ROTATION : ROTATION + 9] = table["rotation"].reshape(-1, 9)
    rows[:, TRAVELLING:] = table["velocity"]
    rows[:, IS_CYLINDER] = table["shape"] == "cylinder"
    rows[:, FIRST_LINK] = first_link
    # A sphere is a box of no size with rounded corners.
    is_sphere = table["shape"] == "sphere"
    half_sizes = np.where(is_sphere[:, None], 0, table["size"] / 2)
    rows[:, HALF_SIZE : HALF_SIZE + 3] = half_sizes
    rows[:, ROUNDING] = np.where(is_sphere, table["size"][:, 0] / 2, 0)
    rows[:, ROUNDING] += TIMING_ERROR * np.linalg.norm(table["velocity"], axis=1)
    rows[:, BOUND] = np.linalg.norm(half_sizes, axis=1) + rows[:, ROUNDING]
    return rows


def protrusion(held: Obstacle, direction: np.ndarray) -> float:
    """How far a held object's spheres stand out from it along a unit vector in ``tool_frame``, m."""
    centres, radius = _grid(held)
    return float(((centres - held.position) @ direction).max() + radius - held.extent(direction))


def _grid(held: Obstacle) -> tuple[np.ndarray, float]:
    """The centres, in ``tool_frame``, and the radius of spheres around each cell of a grid over its box."""
    cells = np.ones(3) if held.shape == "sphere" else np.ceil(held.size / HELD_CELL).clip(1, MOST_HELD_CELLS)
    radius = held.size[0] / 2 if held.shape == "sphere" else np.linalg.norm(held.size / cells) / 2
    grid = np.indices(cells.astype(int).tolist()).reshape(3, -1).T
    offsets = ((grid + 0.5) / cells - 0.5) * held.size
    return held.position + offsets @ held.rotation.T, float(radius)


def _cover(robot: Robot, held: Obstacle) -> np.ndarray:
    """Spheres in the last link's frame that cover a held object."""
    centres, radius = _grid(held)
    return np.column_stack([centres @ robot.tool[:, :3].T + robot.tool[:, 3], np.full(len(centres), radius)])


@lru_cache(maxsize=8)
def _body(robot: Robot, closure: float, held_spheres: bytes) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The ``tree``, ``skip``, ``roots`` and ``lever`` of a ``World``. The spheres are bytes, for the cache."""
    links = [*robot.spheres(closure), np.frombuffer(held_spheres).reshape(-1, 4)]
    trees, skips = zip(*(_tree(spheres.tobytes()) for spheres in links), strict=True)
    roots = np.cumsum([0, *map(len, trees[:-1])])
    skip = np.concatenate([skip + root for skip, root in zip(skips, roots, strict=True)])
    *reach, held_reach = (float(np.linalg.norm(spheres[:, :3], axis=1).max()) for spheres in links)
    reach[-1] = max(reach[-1], held_reach)
    for link in reversed(range(1, len(reach) - 1)):
        reach[link] = max(reach[link], reach[link + 1] + float(np.linalg.norm(robot.origins[link, :, 3])))
    return np.vstack(trees), skip, roots, np.maximum(reach[1:], METRES_PER_RADIAN)


@lru_cache(maxsize=128)
def _tree(spheres: bytes) -> tuple[np.ndarray, np.ndarray]:
    """One link's part of ``World.tree`` and ``skip``."""
    tree: list[np.ndarray] = []
    skip: list[int] = []
    _grow(np.frombuffer(spheres).reshape(-1, 4), tree, skip)
    return np.array(tree), np.array(skip)


def _grow(spheres: np.ndarray, tree: list[np.ndarray], skip: list[int]) -> None:
    """Append a bounding sphere and, beneath it, the two halves of ``spheres``."""
    centres = spheres[:, :3]
    radii = spheres[:, 3:]
    middle = ((centres - radii).min(axis=0) + (centres + radii).max(axis=0)) / 2
    node = len(tree)
    tree.append(np.append(middle, (np.linalg.norm(centres - middle, axis=1) + radii[:, 0]).max()))
    skip.append(0)
    if len(spheres) > 1:
        in_line = spheres[np.argsort(centres[:, np.ptp(centres, axis=0).argmax()])]
        for part in np.array_split(in_line, 2 if len(spheres) > 5 else len(spheres)):
            _grow(part, tree, skip)
    skip[node] = len(tree)
