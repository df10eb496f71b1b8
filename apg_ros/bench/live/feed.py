"""Reports a case's obstacles to the adapter at 10 Hz, as markers or as a camera's clouds."""

import threading
import time
from dataclasses import replace
from functools import lru_cache

import numpy as np
from rclpy.event_handler import PublisherEventCallbacks
from rclpy.node import Node
from rclpy.serialization import serialize_message
from sensor_msgs.msg import PointCloud2
from visualization_msgs.msg import Marker, MarkerArray

from apg_ros.arm.obstacle import Obstacle
from apg_ros.arm.robot import Robot
from apg_ros.bench.camera import cloud_message, scene_points
from apg_ros.bench.live.cases import Case
from apg_ros.ros import topics
from apg_ros.ros.markers import obstacle_markers

PERIOD = 0.1  # s
VARIANTS = 16  # jittered messages of a still scene; making 500 markers afresh each time would take a core


def quiet() -> PublisherEventCallbacks:
    """The adapter also listens for latched messages, which would draw a warning from a plain publisher."""
    return PublisherEventCallbacks(use_default_callbacks=False)


class Feed:
    """Runs in a thread of its own, so that the arm does not wait for it."""

    def __init__(self, node: Node, robot: Robot) -> None:
        self._robot = robot
        self.case: Case | None = None
        self.began = np.inf  # when the goal was sent, s on the steady clock
        self.pose = np.zeros(robot.joint_count)
        self.sent = 0
        self._node = node
        self._random = np.random.default_rng(0)
        self._closed = threading.Event()
        self._markers = node.create_publisher(MarkerArray, topics.OBSTACLES, 10, event_callbacks=quiet())
        self._clouds = node.create_publisher(PointCloud2, topics.POINTS, 2)
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closed.set()
        self._thread.join()

    def _run(self) -> None:
        while not self._closed.wait(PERIOD - time.monotonic() % PERIOD):
            if case := self.case:
                self._report(case, case.obstacles(time.monotonic() - self.began))
                self.sent += 1

    def _report(self, case: Case, obstacles: tuple[Obstacle, ...]) -> None:
        if case.points:
            stamp = self._node.get_clock().now().to_msg()
            cloud = cloud_message(scene_points(self._robot, obstacles, self.pose, case.points, self._random))
            cloud.header.stamp = stamp
            self._clouds.publish(cloud)
        else:
            self._markers.publish(_markers(obstacles, case.jitter, int(self._random.integers(VARIANTS))))


@lru_cache(maxsize=VARIANTS)
def _markers(obstacles: tuple[Obstacle, ...], jitter: float, seed: int) -> bytes:
    noise = np.random.default_rng(seed).normal(0, jitter, (len(obstacles), 3))
    shaken = tuple(replace(each, position=each.position + shift) for each, shift in zip(obstacles, noise, strict=True))
    return serialize_message(MarkerArray(markers=[Marker(action=Marker.DELETEALL), *obstacle_markers(shaken).markers]))
