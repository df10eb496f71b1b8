"""A made-up depth camera that sees every side of everything, with a real one's noise."""

from collections.abc import Sequence

import numpy as np
from sensor_msgs.msg import PointCloud2, PointField

from apg_ros.arm.kinematics import pose_links
from apg_ros.arm.obstacle import ROUND_AXES, Obstacle
from apg_ros.arm.robot import BASE_FRAME, Robot

NOISE = 0.002  # m, each axis
# Shares of the points. The rest lie on the obstacles, or on the table if there are none.
ON_ARM = 0.15
ON_TABLE = 0.25
MISSING = 0.03
STRAY = 0.002
SKIN = 0.004  # m from the collision spheres in to the real arm, on average


def scene_points(
    robot: Robot, obstacles: Sequence[Obstacle], pose: np.ndarray, count: int, random: np.random.Generator
) -> np.ndarray:
    """``count`` points, m in ``base_link``: on the obstacles, the arm at ``pose`` and the table, NaN, and strays."""
    frames = np.zeros((len(robot.links), 3, 4))
    pose_links(robot.origins, pose, frames)
    centres = np.vstack(
        [spheres[:, :3] @ frame[:, :3].T + frame[:, 3] for spheres, frame in zip(robot.spheres(), frames, strict=True)]
    )
    chosen = random.integers(len(centres), size=int(ON_ARM * count))
    parts = [
        centres[chosen] + (np.vstack(robot.spheres())[chosen, 3:] - SKIN) * _unit(random.normal(size=(len(chosen), 3)))
    ]
    parts += [
        np.full((int(MISSING * count), 3), np.nan),
        random.uniform([-1, -1, 0], [1, 1, 1], (int(STRAY * count), 3)),
    ]
    areas = np.array([each.size @ np.roll(each.size, 1) for each in obstacles])
    for obstacle, share in zip(obstacles, areas / areas.sum(), strict=True):
        parts.append(_surface(obstacle, int(share * (1 - ON_ARM - ON_TABLE - MISSING - STRAY) * count), random))
    parts.append(random.uniform([-0.8, -0.8, 0], [0.8, 0.8, 0], (count - sum(map(len, parts)), 3)))
    return np.vstack(parts) + random.normal(0, NOISE, (count, 3))


def cloud_message(points: np.ndarray, frame: str = BASE_FRAME) -> PointCloud2:
    fields = [
        PointField(name=axis, offset=4 * index, datatype=PointField.FLOAT32, count=1)
        for index, axis in enumerate("xyz")
    ]
    cloud = PointCloud2(height=1, width=len(points), fields=fields, point_step=12, row_step=12 * len(points))
    cloud.header.frame_id = frame
    cloud.data.frombytes(points.astype("<f4").tobytes())
    return cloud


def _surface(obstacle: Obstacle, count: int, random: np.random.Generator) -> np.ndarray:
    """Points on the faces of the obstacle's box, drawn in to its round sides."""
    points = random.uniform(-1, 1, (count, 3))
    faces = 1 / obstacle.size
    points[np.arange(count), random.choice(3, count, p=faces / faces.sum())] = random.choice([-1, 1], count)
    if round_axes := ROUND_AXES[obstacle.shape]:
        part = points[:, :round_axes]
        part[:] = _unit(part) * np.abs(part).max(axis=1, keepdims=True)
    return obstacle.position + (points * obstacle.size / 2) @ obstacle.rotation.T


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
