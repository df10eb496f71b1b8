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

from apg_ros.perception.pose_history import KEPT
from apg_ros.ros import topics
from apg_ros.ros.cloud_inlet import CloudInlet, frame_of
from apg_ros.ros.frames import has_tf2
from apg_ros.ros.obstacle_batch import NO_OBSTACLES_YET, Batch, Received, Snapshot
from apg_ros.ros.reader_process import ReaderProcess
from apg_ros.ros.tunable_node import TunableNode
from apg_ros.runtime.loop import ControlLoop

SILENT = 0.12  # s without a word from a source that must be alive
BATCH_DEADLINE = 0.5  # s that the reader may take over a batch
MARKER_DEADLINE = 0.2  # s that a marker may go unread
BULKY = 20_000  # bytes, about 100 markers: a larger message takes so long to read that it gets BATCH_DEADLINE
IDLE = 0.1  # s between two batches when no message comes: lifetimes end, and cameras fall silent
POSE_PERIOD = 0.015  # s between two poses that are kept
SAME_CLOCK = 0.2  # s of age up to which a joint state's stamp is believed
MOST_WAITING = 10_000  # messages

SOURCES = "Comma-separated names that must keep coming on obstacles_alive."
LATE = "the obstacles are not being read in time"
DIED = "the process that reads obstacles has died, and what it knew with it; start the node again"
FLOODED = "obstacle messages came faster than they could be read, and some were lost; start the node again"


class ObstacleInput:
    """The reader has one batch at a time, and answers with a snapshot. What comes meanwhile waits for the next.

    Messages and poses are timed by the node's clock, and deadlines by the steady one, both in s.
    """

    def __init__(self, node: TunableNode, loop: ControlLoop) -> None:
        self._node = node
        self._loop = loop
        self._reader = ReaderProcess(loop.policy.robot)
        sources = node.declare("obstacle_sources", "", SOURCES)
        self._alive = {name.strip(): -np.inf for name in sources.split(",") if name.strip()}
        self._locating: deque[Callable[[np.ndarray | str], None]] = deque()  # who waits for each goal

        # For the next batch:
        self._waiting: list[Received] = []
        self._waiting_deadline = np.inf
        self._poses: deque[tuple[float, np.ndarray]] = deque(maxlen=KEPT)
        self._pose_kept = -np.inf
        self._forgetting = False

        # The batch that is being read:
        self._reading: Future[Snapshot] | None = None
        self._reading_deadline = np.inf
        self._submitted = -np.inf
        self._reading_cameras: list[str] = []  # that the arm needs, as the batch has it

        self.advice = ""  # for a user whose way is blocked
        self._trouble = NO_OBSTACLES_YET  # the latest snapshot's
        self._checked_cameras: list[str] = []  # those that it has vouched for
        self._broken = ""  # trouble that only a restart mends

        topics.listen(node, MarkerArray, topics.OBSTACLES, self._on_markers, raw=True)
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
        self._queue(Received(topics.GOAL, serialize_message(goal), self._node.seconds()))

    def add_pose(self, message: JointState, position: np.ndarray) -> None:
        """Take in the arm's pose, rad, as read from ``message``."""
        now = self._node.seconds()
        if abs(now - self._pose_kept) > POSE_PERIOD:
            self._pose_kept = now
            stamp = topics.seconds(message.header.stamp)
            self._poses.append((stamp if 0 <= now - stamp < SAME_CLOCK else now, position))

    def check(self, now: float) -> None:
        """Call before each tick."""
        try:
            if self._reading and self._reading.done():
                self._take(self._reading.result(), now)
            if not self._reading and (self._waiting or self._forgetting or now - self._submitted > IDLE):
                self._submit(now)
        except BrokenExecutor:
            self._broken = DIED
        self._loop.inputs.set_trouble("obstacles", self._broken or self._trouble or self._staleness(now))

    def close(self) -> None:
        self._reader.close()

    def _submit(self, now: float) -> None:
        loop = self._loop
        held = (loop.hand.payload.held,) if loop.hand.payload.held else ()
        poses = list(self._poses)
        batch = Batch(
            self._waiting, self._node.seconds(), poses, held, loop.settings, self._forgetting, loop.hand.gripper.shape
        )
        self._reading = self._reader.read(batch)
        self._reading_deadline = min(self._waiting_deadline, now + BATCH_DEADLINE)
        self._submitted = now
        self._reading_cameras = loop.settings.camera.frames
        self._waiting = []
        self._waiting_deadline = np.inf
        self._poses.clear()
        self._forgetting = False

    def _take(self, snapshot: Snapshot, now: float) -> None:
        self._reading = None
        self._reading_deadline = np.inf
        outdated = now - self._submitted > BATCH_DEADLINE
        self._trouble = snapshot.trouble or (LATE if outdated else "")
        self._checked_cameras = self._reading_cameras
        self.advice = snapshot.advice
        if snapshot.picture is not None:
            self._obeyed.publish(snapshot.picture)
        if snapshot.obstacles is not None:
            self._loop.inputs.set_obstacles(snapshot.obstacles, self._submitted)
        for goal in snapshot.goals:
            self._locating.popleft()(goal)

    def _staleness(self, now: float) -> str:
        """Why the latest snapshot no longer holds; empty if it does."""
        for frame in self._node.configuration.settings.camera.frames:
            if frame not in self._checked_cameras:
                return f"checking the newly required camera in '{frame}'"
        for name, heard in self._alive.items():
            if now - heard > SILENT:
                return f"the obstacles are stale: no word from '{name}'"
        return LATE if now > min(self._waiting_deadline, self._reading_deadline) else ""

    def _forget(self) -> str:
        self._forgetting = True
        self._loop.hand.forget()
        return (
            "forgetting what cameras have seen, markers past their lifetime, and where objects were put; check the cell"
        )

    def _queue(self, message: Received) -> None:
        if len(self._waiting) > MOST_WAITING:
            self._broken = FLOODED
        if not self._broken:
            self._waiting.append(message)
            self.check(time.monotonic())

    def _on_markers(self, content: bytes, number: int | None, publishers: int) -> None:
        allowed = MARKER_DEADLINE if len(content) < BULKY else BATCH_DEADLINE
        self._waiting_deadline = min(self._waiting_deadline, time.monotonic() + allowed)
        self._queue(Received(topics.OBSTACLES, content, self._node.seconds(), number, publishers))

    def _on_cloud(self, content: bytes) -> None:
        """A camera's newer cloud replaces its older one."""
        camera = frame_of(content)
        self._waiting = [
            each for each in self._waiting if each.topic != topics.POINTS or frame_of(each.content) != camera
        ]
        self._queue(Received(topics.POINTS, content, self._node.seconds()))

    def _on_tf(self, topic: str, content: bytes) -> None:
        if len(self._waiting) < MOST_WAITING // 2:
            self._waiting.append(Received(topic, content, self._node.seconds()))

    def _on_alive(self, message: String, info: dict[str, int]) -> None:
        if message.data in self._alive:
            self._alive[message.data] = topics.arrival_time(info)
