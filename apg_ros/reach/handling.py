"""The geometry of handling an object: what the fingers meet, how it is lifted, and where it is set down."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from apg_ros.arm.gaps import HELD_OBJECT, finger_gaps, link_gaps
from apg_ros.arm.geometry import distance_to_obstacle
from apg_ros.arm.kinematics import tool_pose
from apg_ros.arm.obstacle import ROUND_AXES, UP, Obstacle
from apg_ros.arm.rotations import quaternion_from_rotation, rotation_from_rpy
from apg_ros.arm.world import Grip, fixtures, obstacle_names, protrusion
from apg_ros.perception.graspable import as_one, between_fingers
from apg_ros.reach.situation import Situation
from apg_ros.tasks.step import THE_TABLE
from apg_ros.tasks.task import FixedPoseTask, JointTask, PoseTask, StraightTask, Task

LIFT = 0.025  # m that an object is raised from its support, and lowered onto one
ABOVE = 0.001  # m over its support at which an object is let go
PRESSED = 0.001  # m that the guard would let it sink in
MOST_ADJUSTMENT = 0.03  # m by which a goal is raised or lowered, to set the object down
MOST_SLOPE = 0.02  # rad, of a level top
BETWEEN = 0.03  # m from tool_frame within which an obstacle counts as between the fingers
PADDING = 0.005  # m, at least, around an object that only a camera has seen
STROKE_STEP = 0.05  # of the closure


@dataclass(frozen=True, eq=False)
class Placing:
    above: Task
    down: Task
    grip: Grip  # for the way down
    trouble: str  # why it cannot be done; empty if it can


def object_at(situation: Situation, pose: np.ndarray, name: str) -> tuple[Obstacle | None, list[Obstacle]]:
    """The obstacle between the fingers, which must be called ``name`` if that is given; and a camera's boxes of it."""
    world = situation.world
    tool = tool_pose(world, pose)
    parts = between_fingers(situation.obstacles, *tool)
    distances = {
        obstacle: distance_to_obstacle(world.obstacles, row, *tool[0])
        for row, obstacle in enumerate(_standing(situation))
        if row and not obstacle.seen and name in ("", obstacle.name)
    }
    nearest = min(distances, key=distances.__getitem__, default=None)
    if nearest and distances[nearest] < BETWEEN:
        return nearest, parts
    if parts and not name:
        settings = situation.settings
        padding = max(settings.camera.error - settings.guard.margin, PADDING)
        return as_one(parts, *tool, settings.cell.table_height, padding), parts
    return None, []


def stroke_trouble(situation: Situation, pose: np.ndarray, closure: float, meant: Sequence[Obstacle] = ()) -> str:
    """What the fingers would run into on their way to ``closure``, before they meet what they are ``meant`` to."""
    is_meant = np.array([each in meant for each in _standing(situation)])
    present = situation.grip.closure
    at_first = finger_gaps(situation.robot, situation.world, pose, present).min(axis=1)
    for on_the_way in np.linspace(present, closure, int(abs(closure - present) / STROKE_STEP) + 2)[1:]:
        gaps = finger_gaps(situation.robot, situation.world, pose, on_the_way).min(axis=1)
        met = (gaps[is_meant] < 0).any()
        gaps[is_meant | (gaps >= at_first)] = np.inf
        if gaps.min() < 0:
            name = obstacle_names(situation.obstacles)[gaps.argmin()]
            doing = "close" if closure else "open"
            return f"the fingers would run {-1000 * gaps.min():.0f} mm into {name} as they {doing}"
        if met:
            break
    return ""


def lift(situation: Situation, pose: np.ndarray, grip: Grip) -> tuple[Task, Grip] | None:
    """The move that raises the held object, if it stands on something."""
    world = replace(situation, grip=Grip(situation.grip.closure)).world
    position, rotation = tool_pose(world, pose)
    thing = _held(situation).released(position, rotation)
    foot = thing.position - thing.extent(UP) * UP
    gaps = link_gaps(world, pose.copy(), LIFT)[:, HELD_OBJECT]
    heights = [distance_to_obstacle(world.obstacles, row, *foot) for row in range(len(gaps))]
    row = int(np.argmin(heights))
    if heights[row] > LIFT / 2:
        return None
    support = _standing(situation)[row]
    if not support.seen:  # a camera's boxes all have one name. The guard always lets a gap grow
        grip = replace(grip, support=support.name, overlap=PRESSED - gaps[row])
    return StraightTask(position + (LIFT - max(heights[row], 0)) * UP, quaternion_from_rotation(rotation)), grip


def placing(situation: Situation, pose: np.ndarray, task: Task, name: str, grip: Grip) -> Placing:
    """How to set the held object down on the obstacle ``name``, at about the goal of ``task``, from ``pose``."""
    standing = _standing(situation)
    names = [each.name for each in standing]
    row = names.index(name) if name in names else 0
    support = standing[row]
    called = obstacle_names(situation.obstacles)[row]
    rotation = _placing_rotation(situation, pose, task)
    held = _held(situation)
    thing = held.released(task.position, rotation)
    top = support.position[2] + support.extent(UP)
    shift = top + ABOVE - (thing.position[2] - thing.extent(UP))

    trouble = ""
    off = distance_to_obstacle(situation.world.obstacles, row, thing.position[0], thing.position[1], top)
    if name not in (*names, THE_TABLE):
        trouble = f"'{name}' is no longer among the obstacles"
    elif not _is_level(support):
        trouble = f"{called} has no level top to set the object on"
    elif off > ABOVE:
        trouble = f"at the goal, the held object is not over the top of {called}, by {1000 * off:.0f} mm"
    elif abs(shift) > MOST_ADJUSTMENT:
        side = "below" if shift > 0 else "above"
        trouble = (
            f"at the goal, the held object's foot is {1000 * abs(shift):.0f} mm {side} the top of {called}; "
            f"give a goal within {1000 * MOST_ADJUSTMENT:.0f} mm of z = {task.position[2] + shift:.3f}"
        )
    position = task.position + shift * UP
    orientation = quaternion_from_rotation(rotation)
    return Placing(
        above=FixedPoseTask(position + LIFT * UP, orientation),
        down=StraightTask(position, orientation),
        grip=replace(grip, support=support.name, overlap=PRESSED + protrusion(held, -UP @ rotation)),
        trouble=trouble,
    )


def _is_level(support: Obstacle) -> bool:
    flat_sides = support.rotation[2, ROUND_AXES[support.shape] :]
    return bool((np.abs(flat_sides) > np.cos(MOST_SLOPE)).any())


def _placing_rotation(situation: Situation, pose: np.ndarray, task: Task) -> np.ndarray:
    """The tool's, as the goal has it. For a mere point it is as now, but turned with the base."""
    if isinstance(task, PoseTask):
        return task.rotation
    if isinstance(task, JointTask):
        return tool_pose(situation.world, task.angles)[1]
    position, rotation = tool_pose(situation.world, pose)
    swing = np.arctan2(task.position[1], task.position[0]) - np.arctan2(position[1], position[0])
    return rotation_from_rpy([0, 0, swing]) @ rotation


def _standing(situation: Situation) -> list[Obstacle]:
    """The obstacle of each row of the world's."""
    return [fixtures(situation.settings.cell)[0], *(each for each in situation.obstacles if not each.held)]


def _held(situation: Situation) -> Obstacle:
    """What the arm has picked up comes last."""
    return situation.obstacles[-1]
