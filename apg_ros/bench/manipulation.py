"""The two families of scene in which an object is handled. Each is drawn at random, and None unless it is feasible.

Neither proof shares a search with the product, or the scenes would be the ones that suit it.
"""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from apg_ros.arm.geometry import is_clear
from apg_ros.arm.inverse_kinematics import refine
from apg_ros.arm.kinematics import World, tool_pose
from apg_ros.arm.obstacle import UP
from apg_ros.arm.robot import Robot
from apg_ros.arm.rotations import quaternion_from_rotation, rotation_from_rpy
from apg_ros.arm.world import build_world
from apg_ros.bench.families import BOARD, Listed, listed
from apg_ros.bench.solvable import find_way
from apg_ros.errors import InputError
from apg_ros.files.document import Entry
from apg_ros.files.scene import Scene, parse_scene
from apg_ros.tasks.task import PoseTask

Document = dict[str, Any]  # the content of a scene file
START = np.array([-0.193, -0.065, 1.077, 1.571, 1.999, 1.378])  # rad: the tool points down, close to the base
SPREAD = 0.1  # rad that each joint may differ by between the starts of a grasp
TRIALS = 3
GAP = 0.007  # m between the collision spheres and anything else, on the way that is proven
RAISED = 0.03  # m at which the scripted motion takes an object to and from its supports


def grasp(robot: Robot, random: np.random.Generator) -> Document | None:
    """A can between two others, in a compartment or on a stand, to be taken between the fingers at any slope."""
    azimuth = random.uniform(-1.3, 1.3)
    floor = float(random.choice([0.0, random.uniform(0.08, 0.4)]))
    foot = _polar(random.uniform(0.38, 0.62), azimuth, floor)
    heading = azimuth + random.uniform(-0.5, 0.5)
    roofed = random.random() < 0.6
    height = random.uniform(0.08, 0.15)
    obstacles = [_can("object", foot, random.uniform(0.015, 0.033), height)]
    obstacles += _shelf(foot, heading, random.uniform(0.22, 0.32) if roofed else None, sides=roofed)
    for number, side in enumerate((-1, 1), 1):
        offset = rotation_from_rpy([0, 0, heading]) @ [
            random.uniform(-0.06, 0.06),
            side * random.uniform(0.11, 0.14),
            0,
        ]
        obstacles.append(_can(f"neighbour_{number}", foot + offset, 0.02, random.uniform(0.08, 0.2)))
    slope = random.uniform(0, 0.5 if roofed else np.pi / 2)
    goal = _step(foot + (height - 0.025) * UP, _pointing(heading + random.uniform(-0.2, 0.2), slope))
    starts = np.vstack([START, START + random.uniform(-SPREAD, SPREAD, (TRIALS, len(START)))]).round(3)
    document = {"start": START.tolist(), "start_spread": SPREAD, **goal, "obstacles": obstacles}
    document["trials"] = starts[1:].tolist()
    if (scene := _parsed(document, robot)) is None:
        return None
    world = build_world(robot, scene.obstacles)
    ends = scene.steps[0].task.end_poses(world, GAP, random)
    proven = is_clear(world, starts, GAP).all() and all(
        find_way(world, each, ends, GAP, random) is not None for each in starts
    )
    return document if proven else None


def job(robot: Robot, random: np.random.Generator) -> Document | None:
    """A cup is taken from the table, carried upright past a divider, and set on a shelf. Then the arm goes home."""
    side = random.choice([-1, 1])
    here, there = side * random.uniform(0.6, 1.3), -side * random.uniform(0.5, 1.2)
    foot = _polar(random.uniform(0.36, 0.58), here, 0.0)
    place = _polar(random.uniform(0.4, 0.58), there, random.uniform(0.06, 0.25))
    height = random.uniform(0.1, 0.16)
    slope = float(random.choice([0.0, random.uniform(0, np.pi / 2)]))
    wall = random.uniform(0.12, 0.28)
    bottle = _polar(np.linalg.norm(foot), here + side * random.uniform(0.3, 0.45), 0.0)
    obstacles = [
        _can("cup", foot, random.uniform(0.018, 0.03), height),
        _can("bottle", bottle, 0.03, 0.22),
        listed("divider", "box", position=[0.53, 0, wall / 2], size=[0.25, BOARD, wall]),
        *_shelf(place, there, random.uniform(0.26, 0.34) if slope < 0.3 else None, sides=False),
    ]
    hold = (height - 0.03) * UP
    skews = random.uniform(-0.25, 0.25, 2)
    steps = [
        _step(foot + hold, _pointing(here + skews[0], slope)) | {"grasp": "cup"},
        _step(place + hold, _pointing(there + skews[1], slope)) | {"place_on": "shelf", "upright": True},
        {"joints": START.tolist()},
    ]
    document = {"start": START.tolist(), "obstacles": obstacles, "steps": steps}
    scene = _parsed(document, robot)
    return document if scene and _can_be_scripted(robot, scene, wall, random) else None


FAMILIES: dict[str, Callable[[Robot, np.random.Generator], Document | None]] = {"grasp": grasp, "job": job}


def _can_be_scripted(robot: Robot, scene: Scene, wall: float, random: np.random.Generator) -> bool:
    """Whether, from some posture that can be reached, the cup can go up, in, round and out again."""
    taking, placing = (step.task for step in scene.steps[:2])
    assert isinstance(taking, PoseTask) and isinstance(placing, PoseTask)
    cup, *others = scene.obstacles
    world = build_world(robot, scene.obstacles)
    carrying = build_world(robot, [*others, cup.carried(taking.position, taking.rotation)])
    # Each waypoint is a radius, an azimuth, a height and the tool's turn about the vertical.
    turn = placing.rotation @ taking.rotation.T
    first = np.array([*_cylindrical(taking.position + RAISED * UP), 0])
    last = np.array([*_cylindrical(placing.position + RAISED * UP), np.arctan2(turn[1, 0], turn[0, 0])])
    high = wall + taking.position[2] + RAISED
    inner = last[0] - 0.16
    waypoints = [first, [first[0], first[1], high, 0], [inner, last[1], high, last[3]], [inner, *last[1:]], last]
    for pose in taking.end_poses(world, GAP, random)[:8]:
        end = _follow(carrying, pose, taking.rotation, np.array(waypoints))
        if end is not None and find_way(world, scene.start, pose[None], GAP, random) is not None:
            return True
    return False


def _follow(world: World, pose: np.ndarray, rotation: np.ndarray, waypoints: np.ndarray) -> np.ndarray | None:
    """Where the arm ends, if it can follow the waypoints with no jump and no contact."""
    for one, other in pairwise(waypoints):
        for radius, azimuth, height, turn in np.linspace(one, other, 30):
            orientation = quaternion_from_rotation(rotation_from_rpy([0, 0, turn]) @ rotation)
            task = PoseTask(_polar(radius, azimuth, height), orientation)
            later = refine(world, partial(task.residual, world), pose[None])
            on_course = np.linalg.norm(tool_pose(world, later[0])[0] - task.position) < 0.001
            if not (on_course and np.abs(later - pose).max() < 0.3 and is_clear(world, later, GAP)[0]):
                return None
            pose = later[0]
    return pose


def _parsed(document: Document, robot: Robot) -> Scene | None:
    try:
        return parse_scene(Entry(Path("generated"), "", document), robot=robot)
    except InputError:  # an obstacle landed on the arm
        return None


def _shelf(middle: np.ndarray, heading: float, height: float | None, sides: bool) -> list[Listed]:
    """A board whose top is at ``middle``, unless that is the table; with a ``height``, also a back and a top."""
    depth, width = 0.2, 0.36
    boards = {"shelf": ([0.03, 0, -BOARD / 2], [depth, width, BOARD])} if middle[2] else {}
    if height:
        boards["top"] = [0.03, 0, height + BOARD / 2], [depth, width, BOARD]
        boards["back"] = [0.03 + depth / 2, 0, height / 2], [BOARD, width, height]
        for name, side in (("left", 1), ("right", -1)) if sides else ():
            boards[name] = [0.03, side * width / 2, height / 2], [depth, BOARD, height]
    rpy = [0, 0, heading]
    return [
        listed(name, "box", position=middle + rotation_from_rpy(rpy) @ offset, size=size, rpy=rpy)
        for name, (offset, size) in boards.items()
    ]


def _can(name: str, foot: np.ndarray, radius: float, height: float) -> Listed:
    half = round(height / 2, 3)  # so that it still stands exactly on its support, once its numbers are rounded
    return listed(name, "cylinder", position=foot + half * UP, radius=radius, height=2 * half)


def _step(position: np.ndarray, rotation: np.ndarray) -> Document:
    return {
        "goal": position.round(3).tolist(),
        "goal_orientation": quaternion_from_rotation(rotation).round(5).tolist(),
    }


def _pointing(heading: float, slope: float) -> np.ndarray:
    """The rotation of a tool that points along ``heading`` and ``slope`` down, with its fingers side by side."""
    return rotation_from_rpy([np.pi / 2 + slope, 0, heading + np.pi / 2])


def _polar(radius: float, azimuth: float, height: float) -> np.ndarray:
    return np.array([radius * np.cos(azimuth), radius * np.sin(azimuth), round(height, 3)])


def _cylindrical(position: np.ndarray) -> tuple[float, float, float]:
    x, y, z = position
    return np.hypot(x, y), np.arctan2(y, x), z
