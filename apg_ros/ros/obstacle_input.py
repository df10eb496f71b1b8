"""Gathers what the adapter hears of obstacles and goals, has it read in another process, and tells the loop."""

import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future
from functools import partial

import numpy as np
from geometry_msgs.msg import PointStamped
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.serialization import serialize_message
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from visualization_msgs.msg import MarkerArray

from apg_ros.arm.obstacle import Obstacle
from apg_ros.arm.robot import FINGER_JOINT
from apg_ros.perception.pose_history import KEPT
from apg_ros.ros import obstacle_reader, topics
from apg_ros.ros.cloud_inlet import CloudInlet, frame_of
from apg_ros.ros.frames import has_tf2
from apg_ros.ros.tunable_node import TunableNode
from apg_ros.runtime.loop import ControlLoop
from apg_ros.runtime.worker import Worker

SILENT = 0.12  # s without a word from a source that must be alive
BEHIND, UNREAD = 0.5, 0.2  # s that the reader may take over anything, and that a marker may go unread
BULKY = 20_000  # bytes, about 100 markers: a larger message takes too long to read to be held to UNREAD
IDLE = 0.1  # s between two looks when no message comes: lifetimes end, and cameras fall silent
POSE_PERIOD = 0.015  # s between two poses that are kept
SAME_CLOCK = 0.2  # s of age up to which a joint state's stamp is believed
MOST_WAITING = 10_000  # messages
LATE = "the obstacles are not being read in time"
OPEN = 0.03  # rad; up to this, the URDF's open fingers cover the real ones
# All the room that the fingers pass through as they close, in tool_frame.
CLOSING_FINGERS = Obstacle("fingers", "box", np.array([0.0, 0.0, -0.012]), np.array([0.156, 0.024, 0.1]), held=True)


class ObstacleInput:
    def __init__(self, node: TunableNode, loop: ControlLoop) -> None:
        self._node, self._loop, self._worker = node, loop, Worker(obstacle_reader.prepare)
        sources = node.declare(
            "obstacle_sources", "", "Comma-separated names that must keep coming on obstacles_alive."
        )
        self._alive = {name.strip(): -np.inf for name in sources.split(",") if name.strip()}
        self._waiting: list[obstacle_reader.Received] = []
        self._poses: deque[tuple[float, np.ndarray]] = deque(maxlen=KEPT)  # since the last post
        self._sensed, self._forgetting = -np.inf, False
        self.advice = ""  # for a user whose way is blocked
        self._unread = self._reading = np.inf  # by when the markers that wait, and those in hand, must be read
        self._locating: deque[Callable[[np.ndarray | str], None]] = deque()  # who waits for each goal
        self._view: Future[obstacle_reader.View] | None = None
        self._posted, self._closing, self._broken, self._trouble = -np.inf, False, "", obstacle_reader.NO_OBSTACLES_YET
        topics.listen(node, MarkerArray, topics.OBSTACLES, partial(self._on_message, topics.OBSTACLES), raw=True)
        CloudInlet(node, self._on_cloud)
        self._obeyed = node.create_publisher(MarkerArray, topics.OBEYED, topics.LATCHED)
        node.offer("forget", self._forget)
        topics.follow(node, String, topics.OBSTACLES_ALIVE, self._on_alive, depth=10)
        if has_tf2():
            from tf2_msgs.msg import TFMessage

            latched = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
            for topic, quality in (topics.TF, QoSProfile(depth=100)), (topics.TF_STATIC, latched):
                node.create_subscription(TFMessage, topic, partial(self._on_tf, topic), quality, raw=True)

    def locate(self, goal: PointStamped, callback: Callable[[np.ndarray | str], None]) -> None:
        """Call back with a goal's position in ``base_link``, or with why that cannot be had."""
        self._locating.append(callback)
        self._on_message(topics.GOAL, serialize_message(goal))

    def sense(self, message: JointState, position: np.ndarray | None) -> None:
        """Take in a joint state, which may say that the fingers are closing, and the arm's pose if it has one."""
        for name, angle in zip(message.name, message.position, strict=False):
            if name.endswith(FINGER_JOINT):
                self._closing = angle > OPEN
        now, stamp = self._clock(), topics.seconds(message.header.stamp)
        if position is not None and abs(now - self._sensed) > POSE_PERIOD:
            self._sensed = now
            self._poses.append((stamp if 0 <= now - stamp < SAME_CLOCK else now, position))

    def check(self, now: float) -> None:
        """Call before each tick."""
        try:
            self._exchange(now)
        except BrokenExecutor:
            self._broken = "the process that reads obstacles has died, and what it knew with it; start the node again"
        silent = [
            f"the obstacles are stale: no word from '{name}'"
            for name, heard in self._alive.items()
            if now - heard > SILENT
        ]
        behind = self._view is not None and now - self._posted > BEHIND
        behind = behind or now > min(self._unread, self._reading)
        self._loop.inputs.set_trouble(
            "obstacles", next(filter(None, [self._broken, self._trouble, *silent, LATE * behind]), "")
        )

    def close(self) -> None:
        self._worker.close()

    def _exchange(self, now: float) -> None:
        if self._view and self._view.done():
            view, self._view, self._reading = self._view.result(), None, np.inf
            # A view that was long in the making is already out of date.
            self._trouble = view.trouble or LATE * (now - self._posted > BEHIND)
            self.advice = view.advice
            if view.picture is not None:
                self._obeyed.publish(view.picture)
            if view.obstacles is not None:
                self._loop.inputs.set_obstacles(view.obstacles, self._posted)
            for goal in view.goals:
                self._locating.popleft()(goal)
        if not self._view and (self._waiting or self._forgetting or now - self._posted > IDLE):
            held = (CLOSING_FINGERS,) if self._closing else ()
            settings = self._loop.settings
            post = obstacle_reader.Batch(
                self._waiting, self._clock(), list(self._poses), held, settings, self._forgetting
            )
            self._poses.clear()
            self._forgetting = False
            self._view, self._waiting, self._posted = self._worker.submit(obstacle_reader.read, post), [], now
            self._reading, self._unread = self._unread, np.inf

    def _forget(self) -> str:
        self._forgetting = True
        return "forgetting what the cameras have seen, and markers whose lifetime has ended; check that they have gone"

    def _clock(self) -> float:
        return self._node.get_clock().now().nanoseconds / 1e9

    def _on_message(self, topic: str, content: bytes, number: int | None = None) -> None:
        if len(self._waiting) > MOST_WAITING:
            self._broken = (
                "obstacle messages came faster than they could be read, and some were lost; start the node again"
            )
        if not self._broken:
            if topic == topics.OBSTACLES:
                self._unread = min(self._unread, time.monotonic() + (UNREAD if len(content) < BULKY else BEHIND))
            self._waiting.append(obstacle_reader.Received(topic, content, self._clock(), number))
            self.check(time.monotonic())

    def _on_cloud(self, content: bytes) -> None:
        """A camera's newer cloud replaces its older one."""
        camera = frame_of(content)
        self._waiting = [
            each for each in self._waiting if each.topic != topics.POINTS or frame_of(each.content) != camera
        ]
        self._on_message(topics.POINTS, content)

    def _on_tf(self, topic: str, content: bytes) -> None:
        if len(self._waiting) < MOST_WAITING // 2:
            self._waiting.append(obstacle_reader.Received(topic, content, self._clock()))

    def _on_alive(self, message: String, info: dict[str, int]) -> None:
        if message.data in self._alive:
            self._alive[message.data] = topics.arrival_time(info)
