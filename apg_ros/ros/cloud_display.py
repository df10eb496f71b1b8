"""The cameras' clouds in ``base_link``, thinned out, to be looked at."""

import time
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import PointCloud2

from apg_ros.arm.robot import Robot
from apg_ros.errors import InputError
from apg_ros.ros import topics
from apg_ros.ros.cloud_inlet import frame_of
from apg_ros.ros.frames import Frames, has_tf2
from apg_ros.ros.point_cloud import read_points
from apg_ros.settings import Configuration
from apg_ros.viewer.system import NO_POINTS

PERIOD = 0.5  # s between two pictures
MOST_POINTS = 15_000  # of each camera
FORGOTTEN = 3.0  # s after which a silent camera's cloud is no longer shown


class CloudDisplay:
    """It listens with best effort, so that it never holds up a camera."""

    def __init__(self, node: Node, robot: Robot) -> None:
        self.points = NO_POINTS  # m
        self._node = node
        self._clouds: dict[bytes, tuple[float, bytes]] = {}  # each camera's latest, and when it came
        self._frames = Frames(robot, _transform_buffer())
        topics.follow(node, PointCloud2, topics.POINTS, self._on_cloud, depth=2, raw=True)
        if has_tf2():
            from tf2_msgs.msg import TFMessage

            latched = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
            topics.follow(node, TFMessage, topics.TF, partial(self._on_tf, False), depth=100)
            node.create_subscription(TFMessage, topics.TF_STATIC, partial(self._on_tf, True), latched)

    def update(self, pose: np.ndarray | None, parameters: Mapping[str, Any]) -> None:
        """Call every ``PERIOD``, with the arm's pose, rad, and the adapter's parameters, which may place a camera."""
        now = self._node.get_clock().now().nanoseconds / 1e9
        camera = {name: value for name, value in parameters.items() if name.startswith("camera.")}
        self._frames.camera = Configuration().changed(camera).settings.camera
        self._frames.advance(now)
        if pose is not None:
            self._frames.poses.extend([(now, pose)])
        self._clouds = {frame: each for frame, each in self._clouds.items() if time.monotonic() - each[0] < FORGOTTEN}
        placed = []
        for _, content in list(self._clouds.values()):
            with suppress(InputError):  # the adapter says what is wrong with it
                placed.append(self._placed(deserialize_message(content, PointCloud2)))
        self.points = np.vstack(placed) if placed else NO_POINTS

    def _placed(self, cloud: PointCloud2) -> np.ndarray:
        frame = self._frames.placement(cloud.header.frame_id, None, "a cloud")
        points = read_points(cloud)
        return points[:: len(points) // MOST_POINTS + 1] @ frame[:3, :3].T + frame[:3, 3]

    def _on_tf(self, static: bool, message: Any) -> None:
        self._frames.add(message.transforms, static)

    def _on_cloud(self, content: bytes) -> None:
        self._clouds[frame_of(content)] = time.monotonic(), content


def _transform_buffer() -> Any:
    if not has_tf2():
        return None
    from tf2_ros import Buffer

    return Buffer()
