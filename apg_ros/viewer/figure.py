"""An arm in a viser scene."""

from math import cos, sin
from typing import NamedTuple

import numpy as np
import viser

from apg_ros.arm.robot import Robot
from apg_ros.arm.rotations import quaternion_from_rotation
from apg_ros.viewer.meshes import merged, parts_of
from apg_ros.viewer.palette import rgb

GHOST_OPACITY = 0.3
UNSEEN_TURN = 2e-4  # rad; less is not worth a message


class _Hinge(NamedTuple):
    frame: viser.FrameHandle
    at_zero: tuple[float, ...]  # w, x, y, z in its parent link


class Figure:
    """Each link's frame lies under its parent's, so a pose costs one message a joint. A ``ghost`` has one colour."""

    def __init__(self, scene: viser.SceneApi, name: str, robot: Robot, ghost: str = "") -> None:
        self._scene = scene
        self._robot = robot
        self.base = scene.add_frame(name, show_axes=False)
        self._names = {robot.links[0]: name}
        joints = zip(robot.links[1:], robot.links[:-1], robot.origins, strict=True)
        fingers = [(finger.link, finger.parent, finger.origin) for finger in robot.fingers]
        self._hinges = [self._add_link(*link) for link in (*joints, *fingers)]
        self._angles = np.zeros(len(self._hinges))
        self.tool = self._add_link("tool", robot.links[-1], robot.tool).frame

        parts = [part._replace(colour=ghost or part.colour) for part in parts_of(robot)]
        for link, colour in dict.fromkeys((part.link, part.colour) for part in parts):
            scene.add_mesh_simple(
                f"{self._names[link]}/{colour}",
                *merged(part.mesh for part in parts if (part.link, part.colour) == (link, colour)),
                color=rgb(colour),
                opacity=GHOST_OPACITY if ghost else None,
            )

    def move(self, pose: np.ndarray, closure: float = 0.0) -> None:
        """``pose`` is in rad, and the gripper's ``closure`` from 0, open, to 1, closed."""
        angles = np.append(pose, [closure * finger.turn for finger in self._robot.fingers])
        for index in np.flatnonzero(np.abs(angles - self._angles) > UNSEEN_TURN):
            frame, (w, x, y, z) = self._hinges[index]
            cosine, sine = cos(angles[index] / 2), sin(angles[index] / 2)
            frame.wxyz = w * cosine - z * sine, x * cosine + y * sine, y * cosine - x * sine, z * cosine + w * sine
            self._angles[index] = angles[index]

    def _add_link(self, link: str, parent: str, origin: np.ndarray) -> _Hinge:
        self._names[link] = f"{self._names[parent]}/{len(self._names)}"  # short, since every message repeats it
        turn = quaternion_from_rotation(origin[:, :3])
        frame = self._scene.add_frame(self._names[link], show_axes=False, wxyz=turn, position=origin[:, 3])
        return _Hinge(frame, tuple(turn.tolist()))
