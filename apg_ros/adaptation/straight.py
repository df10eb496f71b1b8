"""Straight motions of the tool: the last centimetres into a tight place, and the first ones out of it."""

from functools import partial

import numpy as np

from apg_ros.arm.gaps import GRIPPER, link_gaps, point_gaps
from apg_ros.arm.geometry import clearance
from apg_ros.arm.inverse_kinematics import pose_error, solve
from apg_ros.arm.kinematics import World, tool_position, tool_rotation
from apg_ros.arm.packed import packed
from apg_ros.reach.joint_path import JointPath
from apg_ros.reach.situation import Situation
from apg_ros.tasks.task import PoseTask

SPACING = 0.005  # m between two poses of a straight way
LONGEST_TURN = 0.12  # rad that a joint may turn between them; more means that a singularity is near
CLOSE = 0.06  # m from the gripper within which something makes for close work
BESIDE = 0.025  # m from the gripper, and
BETWEEN = 0.04  # m from tool_frame, within which the arm is at work on something
UNSEEN = 0.025  # m
ASTRAY = 0.0005  # m from the line
ON_PATH = 0.03  # rad
NEAR_PATH = 0.6  # rad


def is_close_work(situation: Situation, pose: np.ndarray) -> bool:
    return bool(link_gaps(situation.world, pose.copy(), CLOSE)[:, GRIPPER].min() < CLOSE)


def is_at_work(situation: Situation, pose: np.ndarray) -> bool:
    """Whether something is between the fingers or right beside them, so that the way out must be straight."""
    world = situation.world
    tool = tool_position(world, pose[None].copy())[0]
    beside = link_gaps(world, pose.copy(), BESIDE)[:, GRIPPER].min() < BESIDE
    return bool(beside or point_gaps(world.obstacles, tool).min() < BETWEEN)


def leads_from(situation: Situation, path: JointPath, pose: np.ndarray, within: float = NEAR_PATH) -> bool:
    """Whether ``pose`` is near enough to set off along ``path``: ``within`` so many rad, or less in close work."""
    return path.distance_from(pose) < (ON_PATH if is_at_work(situation, pose) else within)


def retreats(situation: Situation, poses: np.ndarray, gap: float) -> list[np.ndarray]:
    """From each pose, the way straight back along the tool's axis, with the pose itself first.

    It is ``reach.approach`` long in close work, but ends where it would come nearer than ``gap`` m to something.
    """
    world = situation.world
    # What a camera shows of an object may be only its far side, so the fingers begin further back.
    length = situation.settings.reach.approach + (UNSEEN if packed(situation.obstacles).table["seen"].any() else 0)
    count = round(length / SPACING)
    tools = tool_position(world, poses)[0]
    rotations = tool_rotation(world, poses)
    going = np.array([is_close_work(situation, pose) for pose in poses])
    least = clearance(world, poses, gap)[0] - ASTRAY
    samples = [poses]
    kept = np.ones(len(poses), int)
    for number in range(1, count + 1 if going.any() else 0):
        targets = tools - number / count * length * rotations[:, :, 2]
        residual = partial(pose_error, world, positions=targets, rotations=rotations, lever=0.2, free_spin=False)
        later = solve(world, residual, samples[-1], iterations=2, damping=0.002)
        going &= _follows(world, samples[-1], later, residual(later)[0], least)
        kept += going
        samples.append(later)
    return [np.array(samples)[:count, index] for index, count in enumerate(kept)]


def direct_way(situation: Situation, start: np.ndarray, gap: float) -> np.ndarray | None:
    """The poses of a straight line to a goal pose that is near; None if it is far, or the line is not clear."""
    world = situation.world
    task = situation.task
    distance = situation.distance(start[None])[0]
    if not isinstance(task, PoseTask) or (distance > 2 * situation.settings.reach.approach and not task.straight):
        return None
    first_error = task.residual(world, start[None].copy())[0]
    least = clearance(world, start[None], gap)[0] - ASTRAY
    poses = start[None].copy()

    def residual(share: float, poses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        errors, jacobians = task.residual(world, poses)
        return errors - share * first_error, jacobians

    for share in np.linspace(1, 0, int(distance / SPACING) + 3)[1:]:
        later = solve(world, partial(residual, share), poses[-1:], iterations=3, damping=0.002)
        least = np.minimum(least, situation.settings.guard.margin)
        if not _follows(world, poses[-1:], later, residual(share, later)[0], least)[0]:
            return None
        poses = np.vstack([poses, later])
    return poses


def _follows(world: World, earlier: np.ndarray, later: np.ndarray, errors: np.ndarray, least: np.ndarray) -> np.ndarray:
    """Which of the ``later`` poses are on their line, near the ``earlier`` ones, and ``least`` m clear."""
    on_the_line = np.linalg.norm(errors, axis=1) < ASTRAY
    near = np.abs(later - earlier).max(axis=1) < LONGEST_TURN
    return on_the_line & near & (clearance(world, later, max(least.max(), 0.0))[0] >= least)
