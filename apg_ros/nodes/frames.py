"""Brings other frames into ``base_link``, through tf2 where it is installed."""

from importlib.util import find_spec
from typing import Any

import numpy as np
from geometry_msgs.msg import Point, Quaternion, Vector3
from rclpy.time import Time
from std_msgs.msg import Header

from apg_ros.arm.robot import BASE_FRAME
from apg_ros.arm.rotations import rotation_from_quaternion
from apg_ros.errors import InputError


def has_tf2() -> bool:
    return all(map(find_spec, ["tf2_ros", "tf2_msgs"]))


def is_base(frame: str) -> bool:
    return frame.lstrip("/") in ("", BASE_FRAME)


def vector(point: Point | Vector3) -> np.ndarray:
    return np.array([point.x, point.y, point.z])


def rotation(turn: Quaternion) -> np.ndarray:
    """The matrix of a quaternion. All zeros mean no turn, as they do to RViz."""
    quaternion = np.array([turn.w, turn.x, turn.y, turn.z])
    return rotation_from_quaternion(quaternion) if quaternion.any() else np.eye(3)


class Frames:
    """``buffer`` is a ``tf2_ros.Buffer``, or None without tf2."""

    def __init__(self, buffer: Any = None) -> None:
        self.buffer = buffer

    def placement(self, header: Header, what: str, latest: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """The rotation and position of a message's frame in ``base_link``, at its stamp if tf2 knows that moment."""
        frame = header.frame_id.lstrip("/")
        if is_base(frame):
            return np.eye(3), np.zeros(3)
        if self.buffer is None:
            raise InputError(f"{what} is in the frame '{frame}'; publish it in '{BASE_FRAME}', or install tf2_ros")
        for moment in [Time()] if latest else [Time.from_msg(header.stamp), Time()]:
            if self.buffer.can_transform(BASE_FRAME, frame, moment):
                transform = self.buffer.lookup_transform(BASE_FRAME, frame, moment).transform
                return rotation(transform.rotation), vector(transform.translation)
        raise InputError(f"{what} is in the frame '{frame}', which tf2 cannot relate to '{BASE_FRAME}'")
