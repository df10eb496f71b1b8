"""Turns obstacle messages into obstacles. It runs in a worker process: a large message takes many ticks to read."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from geometry_msgs.msg import PointStamped
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import PointCloud2
from visualization_msgs.msg import Marker, MarkerArray

from apg_ros.arm.obstacle import MOST_OBSTACLES, Obstacle, alike
from apg_ros.errors import InputError
from apg_ros.perception.warm_up import warm_up
from apg_ros.ros import topics
from apg_ros.ros.cameras import Cameras
from apg_ros.ros.frames import Frames, has_tf2, stamp_of, vector
from apg_ros.ros.marker_scene import MarkerScene, Report
from apg_ros.ros.obstacle_display import Picture
from apg_ros.settings import Settings

NO_OBSTACLES_YET = "no word on obstacles yet; an empty array will do"


class Received(NamedTuple):
    topic: str
    content: bytes
    came: float  # s
    number: int | None = None  # in its publisher's count


@dataclass(frozen=True)
class Batch:
    """The messages that have come, still in their bytes, and what it takes to read them. Times are the node's, s."""

    messages: Sequence[Received]
    now: float
    poses: Sequence[tuple[float, np.ndarray]]  # the arm's, since the last post
    held: tuple[Obstacle, ...]
    settings: Settings
    forget: bool = False  # whether the user has asked to drop all that is only remembered


@dataclass(frozen=True)
class View:
    obstacles: tuple[Obstacle, ...] | None  # at the post's ``now``; None if they are as before
    trouble: str  # why they cannot be relied on, if so
    advice: str  # for a user whose way they block
    goals: Sequence[np.ndarray | str]  # each in ``base_link``, or why it is not
    picture: bytes | None  # a serialized MarkerArray for RViz, when there is a new one


class ObstacleReader:
    def __init__(self, frames: Frames) -> None:
        self._frames, self._markers, self._cameras = frames, MarkerScene(frames), Cameras(frames)
        self._picture = Picture()
        self._obstacles: tuple[Obstacle, ...] | None = None
        self._heard = False

    def read(self, post: Batch) -> View:
        self._catch_up(post)
        self._heard |= bool(_on(post, topics.OBSTACLES) or _on(post, topics.POINTS))
        self._markers.update(_reports(_on(post, topics.OBSTACLES)))
        self._markers.expire(post.now)
        if post.forget:
            self._markers.forget(post.now)
            self._cameras.forget()
        obstacles, trouble = self._markers.obstacles(post.now)
        held = post.held + tuple(each for each in obstacles if each.held)
        for message in _on(post, topics.POINTS):
            self._cameras.take(deserialize_message(message.content, PointCloud2), message.came, held, post.settings)
        trouble = trouble or self._cameras.trouble(post.now, post.settings.camera)
        obstacles += post.held + self._cameras.boxes
        if len(obstacles) > MOST_OBSTACLES:
            obstacles, trouble = (), f"there are {len(obstacles)} obstacles, and the limit is {MOST_OBSTACLES}"
        before, self._obstacles = self._obstacles, obstacles
        changed = None if before is not None and (before == obstacles or alike(before, obstacles, 0.0)) else obstacles
        return View(
            obstacles=changed,
            trouble=trouble or ("" if self._heard else NO_OBSTACLES_YET),
            advice=self._cameras.advice,
            goals=[self._goal(message) for message in _on(post, topics.GOAL)],
            picture=self._picture.draw(changed, post.now),
        )

    def _catch_up(self, post: Batch) -> None:
        """Take in the time, and all that places a frame."""
        if jump := self._frames.advance(post.now):
            self._markers.shift(jump)
            self._cameras.shift(jump)
        self._frames.camera = post.settings.camera
        self._frames.poses.extend(post.poses)
        for topic in topics.TF, topics.TF_STATIC:
            for message in _on(post, topic):
                from tf2_msgs.msg import TFMessage

                self._frames.add(deserialize_message(message.content, TFMessage).transforms, topic == topics.TF_STATIC)

    def _goal(self, message: Received) -> np.ndarray | str:
        goal = deserialize_message(message.content, PointStamped)
        try:
            frame = self._frames.placement(goal.header.frame_id, stamp_of(goal.header), "the goal")
        except InputError as error:
            return str(error)
        return frame[:3, 3] + frame[:3, :3] @ vector(goal.point)


def _on(post: Batch, topic: str) -> list[Received]:
    """One that came just before the clock was put back counts as coming now."""
    return [each._replace(came=min(each.came, post.now)) for each in post.messages if each.topic == topic]


def _reports(messages: Sequence[Received]) -> list[Report]:
    """The arrays since the last that deletes everything. Reading the rest would put a slow reader further behind."""
    reports = []
    for message in reversed(messages):
        markers = deserialize_message(message.content, MarkerArray).markers
        reports.append(Report(markers, message.came, message.number))
        if any(each.action == Marker.DELETEALL and not each.ns for each in markers):
            break
    return reports[::-1]


@cache
def _reader() -> ObstacleReader:
    buffer: Any = None
    if has_tf2():
        from tf2_ros import Buffer

        buffer = Buffer()
    return ObstacleReader(Frames(buffer))


def prepare() -> None:
    """Load the kernels, so that the first cloud is not late."""
    warm_up()
    _reader()


def read(post: Batch) -> View:
    return _reader().read(post)
