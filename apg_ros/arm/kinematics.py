"""Where the arm's links and its tool are, and how they move with the joints."""

from math import cos, sin, sqrt
from typing import NamedTuple

import numpy as np

from apg_ros.jit import inner_kernel, kernel

POSITION, SPEED, ACCELERATION = range(3)  # rows of World.limits


class World(NamedTuple):
    """The arm and its surroundings as the kernels read them; see ``world.build_world``.

    What the arm holds counts as one more link, which has the last link's frame.
    """

    origins: np.ndarray  # (joints, 3, 4) each joint's frame in its parent link
    tool: np.ndarray  # (3, 4) tool_frame in the last link, as [rotation | position]
    tree: np.ndarray  # (nodes, 4) each link's spheres under their bounding spheres, depth first, in the link's frame
    skip: np.ndarray  # (nodes,) the node after this one's subtree; the very next one, for a leaf
    roots: np.ndarray  # (links,) each link's first node
    link_pairs: np.ndarray  # (pairs, 2) links that can touch, the one nearer the base first
    lever: np.ndarray  # (joints,) m: turning a joint by 1 rad changes no gap by more than this
    limits: np.ndarray  # (3, joints) rad, rad/s, rad/s²
    obstacles: np.ndarray  # (obstacles, 23), the table first, as they are at time 0
    obstacle_speed: float  # m/s, of the fastest
    tool_speed: float  # m/s allowed
    upright: np.ndarray  # (4,) a direction in the last link, and the sine of how far it may lean; zeros for no limit


@inner_kernel
def pose_links(origins: np.ndarray, q: np.ndarray, frames: np.ndarray) -> None:
    """Write each link's frame in ``base_link``, as [rotation | position], into ``frames``."""
    frames[0, 0, 0] = frames[0, 1, 1] = frames[0, 2, 2] = 1.0
    for joint in range(len(origins)):
        cosine, sine = cos(q[joint]), sin(q[joint])
        for row in range(3):
            a, b, c = frames[joint, row, 0], frames[joint, row, 1], frames[joint, row, 2]
            for column in range(4):
                frames[joint + 1, row, column] = (
                    a * origins[joint, 0, column] + b * origins[joint, 1, column] + c * origins[joint, 2, column]
                )
            x, y = frames[joint + 1, row, 0], frames[joint + 1, row, 1]
            frames[joint + 1, row, 0], frames[joint + 1, row, 1] = cosine * x + sine * y, cosine * y - sine * x
            frames[joint + 1, row, 3] += frames[joint, row, 3]
    for held in range(len(origins) + 1, len(frames)):
        for row in range(3):
            for column in range(4):
                frames[held, row, column] = frames[held - 1, row, column]


@inner_kernel
def place(frames: np.ndarray, link: int, x: float, y: float, z: float) -> tuple[float, float, float]:
    """A point of a link, in ``base_link``."""
    return (
        frames[link, 0, 0] * x + frames[link, 0, 1] * y + frames[link, 0, 2] * z + frames[link, 0, 3],
        frames[link, 1, 0] * x + frames[link, 1, 1] * y + frames[link, 1, 2] * z + frames[link, 1, 3],
        frames[link, 2, 0] * x + frames[link, 2, 1] * y + frames[link, 2, 2] * z + frames[link, 2, 3],
    )


@inner_kernel
def sweep(frames: np.ndarray, joint: int, x: float, y: float, z: float) -> tuple[float, float, float]:
    """How a point beyond ``joint`` moves as that joint turns, m/rad."""
    link = joint + 1
    x, y, z = x - frames[link, 0, 3], y - frames[link, 1, 3], z - frames[link, 2, 3]
    axis_x, axis_y, axis_z = frames[link, 0, 2], frames[link, 1, 2], frames[link, 2, 2]
    return axis_y * z - axis_z * y, axis_z * x - axis_x * z, axis_x * y - axis_y * x


@inner_kernel
def tool_speed(world: World, frames: np.ndarray, velocities: np.ndarray, slope: np.ndarray) -> float:
    """The speed of ``tool_frame``, m/s, with the links posed in ``frames``. Writes its slope along each velocity."""
    joints = len(world.origins)
    x, y, z = place(frames, joints, world.tool[0, 3], world.tool[1, 3], world.tool[2, 3])
    a, b, c = 0.0, 0.0, 0.0
    for joint in range(joints):
        along_x, along_y, along_z = sweep(frames, joint, x, y, z)
        a, b, c = a + along_x * velocities[joint], b + along_y * velocities[joint], c + along_z * velocities[joint]
    speed = sqrt(a * a + b * b + c * c) + 1e-12
    for joint in range(joints):
        along_x, along_y, along_z = sweep(frames, joint, x, y, z)
        slope[joint] = (a * along_x + b * along_y + c * along_z) / speed
    return speed


@kernel
def link_frames(world: World, poses: np.ndarray) -> np.ndarray:
    """For each pose, every link's frame in ``base_link`` as [rotation | position]. Joints turn about their z."""
    frames = np.zeros((len(poses), len(world.origins) + 1, 3, 4))
    for index in range(len(poses)):
        pose_links(world.origins, poses[index], frames[index])
    return frames


@kernel
def tool_position(world: World, poses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each pose, ``tool_frame`` in ``base_link``, m, and its Jacobian (3, joints), m/rad."""
    joints = len(world.origins)
    frames = np.zeros((joints + 1, 3, 4))
    positions = np.empty((len(poses), 3))
    jacobians = np.empty((len(poses), 3, joints))
    for index in range(len(poses)):
        pose_links(world.origins, poses[index], frames)
        x, y, z = place(frames, joints, world.tool[0, 3], world.tool[1, 3], world.tool[2, 3])
        positions[index, 0], positions[index, 1], positions[index, 2] = x, y, z
        for joint in range(joints):
            along = sweep(frames, joint, x, y, z)
            for axis in range(3):
                jacobians[index, axis, joint] = along[axis]
    return positions, jacobians


def tool_pose(world: World, pose: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The position, m, and the rotation of ``tool_frame`` in ``base_link``, for one pose."""
    frame = link_frames(world, pose[None].copy())[0, -1]
    return frame[:, :3] @ world.tool[:, 3] + frame[:, 3], frame[:, :3] @ world.tool[:, :3]


def tool_rotation(world: World, poses: np.ndarray) -> np.ndarray:
    """For each pose, the rotation of ``tool_frame`` in ``base_link``."""
    return link_frames(world, np.ascontiguousarray(poses))[:, -1, :, :3] @ world.tool[:, :3]
