"""A ray-cast depth camera, with a field of view and a blind range, in a room with the arm and some boxes."""

from dataclasses import dataclass, field

import numpy as np
from scipy.spatial.transform import Rotation

from apg_ros.arm.kinematics import link_frames
from apg_ros.arm.obstacle import Obstacle
from apg_ros.arm.robot import gen3_lite
from apg_ros.arm.world import build_world
from apg_ros.bench.camera import cloud_message

ROOM = 2.5  # m from the base to each wall, and to the ceiling
SKIN = 0.003  # m from the collision spheres in to the arm that the camera sees


def box(position, size):
    return Obstacle("box", "box", np.array(position, float), np.array(size, float))


def looking(origin, target):
    """x, y, z, roll, pitch and yaw of an optical frame, whose z looks ahead."""
    ahead = np.subtract(target, origin) / np.linalg.norm(np.subtract(target, origin))
    right = np.cross(ahead, [0, 0, 1]) / np.linalg.norm(np.cross(ahead, [0, 0, 1]))
    return [
        *map(float, origin),
        *Rotation.from_matrix(np.c_[right, np.cross(ahead, right), ahead]).as_euler("xyz").tolist(),
    ]


@dataclass
class DepthCamera:
    pose: list  # x, y, z, roll, pitch, yaw in ``link``
    link: str = "base_link"
    frame: str = "camera"
    width: int = 120
    height: int = 90
    view: float = 1.5  # rad, across
    blind: float = 0.2  # m
    walls: bool = True  # or else the background is too dark to measure
    noise: float = 0.002  # m, of each range
    nearer: float = 0.0  # m by which every point is reported too near
    shift: tuple = (0, 0, 0)  # m by which they are all displaced, in the camera's frame
    random: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0))

    @property
    def parameters(self):
        return {"camera.frame": self.frame, "camera.link": self.link, "camera.pose": [*map(float, self.pose)]}

    def placement(self, joints):
        turn, origin = Rotation.from_euler("xyz", self.pose[3:]).as_matrix(), np.array(self.pose[:3], float)
        if self.link == "base_link":
            return turn, origin
        tool = (
            link_frames(build_world(gen3_lite()), np.array([joints], float))[0, -1]
            @ np.r_[gen3_lite().tool, [[0, 0, 0, 1]]]
        )
        return tool[:, :3] @ turn, tool[:, 3] + tool[:, :3] @ origin

    def points(self, boxes, joints, closure=0.0):
        """One for each pixel, m in the camera's frame; NaN where it measures nothing."""
        across = np.tan(self.view / 2) * np.linspace(-1, 1, self.width)
        down = np.tan(self.view / 2) * np.linspace(-1, 1, self.height) * self.height / self.width
        local = np.stack(np.broadcast_arrays(across, down[:, None], 1.0), axis=-1).reshape(-1, 3)
        local /= np.linalg.norm(local, axis=1, keepdims=True)
        turn, origin = self.placement(joints)
        rays = local @ turn.T
        with np.errstate(all="ignore"):
            hits = [_to_box(origin, rays, each) for each in [*boxes, box([0, 0, -1], [2 * ROOM, 2 * ROOM, 2])]]
            hits.append(_to_arm(origin, rays, joints, closure))
            if self.walls:
                hits.append(((np.copysign(ROOM, rays) - origin) / rays).min(axis=1))
        ranges = np.min(hits, axis=0)
        ranges[np.isinf(ranges) | (ranges < self.blind) | (self.random.random(len(ranges)) < 0.02)] = np.nan
        return local * (ranges - self.nearer + self.random.normal(0, self.noise, len(ranges)))[:, None] + self.shift

    def cloud(self, boxes, joints, closure=0.0):
        return cloud_message(self.points(boxes, joints, closure), self.frame)


def _to_box(origin, rays, solid):
    origin, rays = (origin - solid.position) @ solid.rotation, rays @ solid.rotation
    faces = [(side * solid.size / 2 - origin) / rays for side in (-1, 1)]
    enters, leaves = np.minimum(*faces).max(axis=1), np.maximum(*faces).min(axis=1)
    return np.where((enters < leaves) & (enters > 0), enters, np.inf)


def _to_arm(origin, rays, joints, closure):
    ranges, frames = np.full(len(rays), np.inf), link_frames(build_world(gen3_lite()), np.array([joints], float))[0]
    for spheres, frame in zip(gen3_lite().spheres(closure), frames, strict=True):
        centres, radii = spheres[:, :3] @ frame[:, :3].T + frame[:, 3] - origin, spheres[:, 3] - SKIN
        middle = centres.mean(axis=0)
        bound = (np.linalg.norm(centres - middle, axis=1) + radii).max()
        aimed = np.flatnonzero(middle @ middle - (rays @ middle) ** 2 < bound**2)
        along = rays[aimed] @ centres.T
        enters = along - np.sqrt(radii**2 - (centres**2).sum(axis=1) + along**2)
        ranges[aimed] = np.minimum(ranges[aimed], np.where(enters > 0, enters, np.inf).min(axis=1))
    return ranges
