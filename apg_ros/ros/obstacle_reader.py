"""Turns obstacle messages into obstacles. It runs in a worker process: a large message takes many ticks to read."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from geometry_msgs.msg import PointStamped
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import PointCloud2

from apg_ros.arm.obstacle import MOST_OBSTACLES, Obstacle
from apg_ros.arm.packed import alike, packed
from apg_ros.arm.robot import Robot
from apg_ros.arm.world import Grip, build_world
from apg_ros.errors import InputError
from apg_ros.perception.mesh import cover
from apg_ros.perception.warm_up import warm_up
from apg_ros.ros import topics
from apg_ros.ros.cameras import Cameras
from apg_ros.ros.frames import Frames, has_tf2, stamp_of, vector
from apg_ros.ros.marker_array import read_markers
from apg_ros.ros.marker_scene import MarkerScene, Report, clears
from apg_ros.ros.obstacle_display import Picture
from apg_ros.settings import Settings

NO_OBSTACLES_YET = "no word on obstacles yet; an empty array will do"


class Received(NamedTuple):
    """One message, still serialized."""

    topic: str
    content: bytes
    came: float  # s
    number: int | None = None  # in its publisher's count
    publishers: int = 1  # that its topic had had by then


@dataclass(frozen=True)
class Batch:
    """The messages that have come since the last batch, and what it takes to read them. Times are the node's, s."""

    messages: Sequence[Received]
    now: float
    poses: Sequence[tuple[float, np.ndarray]]  # the arm's, since the last batch
    held: tuple[Obstacle, ...]  # what the arm has picked up, which a camera must not take for an obstacle
    settings: Settings
    forget: bool = False  # whether the user has asked to drop all that is only remembered
    closure: float = 0.0  # of the gripper

    def on(self, topic: str) -> list[Received]:
        """The messages on one topic. One that came just before the clock was put back counts as coming now."""
        return [each._replace(came=min(each.came, self.now)) for each in self.messages if each.topic == topic]


@dataclass(frozen=True)
class Snapshot:
    """What the reader knows once it has read a batch."""

    obstacles: Sequence[Obstacle] | None  # at the batch's ``now``; None if they are as before
    trouble: str  # why they cannot be relied on, if so
    advice: str  # for a user whose way they block
    goals: Sequence[np.ndarray | str]  # each in ``base_link``, or why it is not
    picture: bytes | None  # a serialized MarkerArray for RViz, when there is a new one


class ObstacleReader:
    def __init__(self, frames: Frames) -> None:
        self._frames = frames
        self._markers = MarkerScene(frames)
        self._cameras = Cameras(frames)
        self._picture = Picture()
        self._obstacles: tuple[Obstacle, ...] | None = None
        self._heard = False

    def read(self, batch: Batch) -> Snapshot:
        self._catch_up(batch)
        obstacles, trouble = self._read_obstacles(batch)
        if batch.on(topics.OBSTACLES) or batch.on(topics.POINTS):
            self._heard = True
        before = self._obstacles
        self._obstacles = obstacles
        unchanged = before is not None and (before == obstacles or alike(before, obstacles, 0.0))
        news = None if unchanged else obstacles
        return Snapshot(
            obstacles=None if news is None else packed(news),
            trouble=trouble or ("" if self._heard else NO_OBSTACLES_YET),
            advice=self._cameras.advice,
            goals=[self._goal(message) for message in batch.on(topics.GOAL)],
            picture=self._picture.draw(news, batch.now),
        )

    def _read_obstacles(self, batch: Batch) -> tuple[tuple[Obstacle, ...], str]:
        """Those of the markers and the cameras together, and why they cannot be relied on, if so."""
        self._markers.update(_reports(batch.on(topics.OBSTACLES)))
        self._markers.expire(batch.now)
        if batch.forget:
            self._markers.forget(batch.now)
            self._cameras.forget()
        marked, trouble = self._markers.obstacles(batch.now)

        held = batch.held + tuple(each for each in marked if each.held)
        for message in batch.on(topics.POINTS):
            arm = build_world(self._frames.robot, held, batch.settings, grip=Grip(batch.closure))
            self._cameras.take(deserialize_message(message.content, PointCloud2), message.came, arm, batch.settings)

        obstacles = marked + self._cameras.boxes
        if len(obstacles) > MOST_OBSTACLES:
            return (), f"there are {len(obstacles)} obstacles, and the limit is {MOST_OBSTACLES}"
        return obstacles, trouble or self._cameras.trouble(batch.now, batch.settings.camera)

    def _catch_up(self, batch: Batch) -> None:
        """Take in the time, and all that places a frame."""
        if jump := self._frames.advance(batch.now):
            self._markers.shift(jump)
            self._cameras.shift(jump)
        self._frames.camera = batch.settings.camera
        self._frames.poses.extend(batch.poses)
        for topic in topics.TF, topics.TF_STATIC:
            for message in batch.on(topic):
                from tf2_msgs.msg import TFMessage

                self._frames.add(deserialize_message(message.content, TFMessage).transforms, topic == topics.TF_STATIC)

    def _goal(self, message: Received) -> np.ndarray | str:
        goal = deserialize_message(message.content, PointStamped)
        try:
            frame = self._frames.placement(goal.header.frame_id, stamp_of(goal.header), "the goal")
        except InputError as error:
            return str(error)
        return frame[:3, 3] + frame[:3, :3] @ vector(goal.point)


def _reports(messages: Sequence[Received]) -> list[Report]:
    """The arrays since a lone publisher last deleted everything. The rest would put a slow reader further behind."""
    reports = []
    for message in reversed(messages):
        markers, points = read_markers(message.content)
        reports.append(Report(markers, message.came, message.number, message.publishers, points))
        if message.publishers == 1 and any(map(clears, markers)):
            break
    return reports[::-1]


@cache
def _reader(robot: Robot) -> ObstacleReader:
    buffer: Any = None
    if has_tf2():
        from tf2_ros import Buffer

        buffer = Buffer()
    return ObstacleReader(Frames(robot, buffer))


def prepare(robot: Robot) -> None:
    """Load the kernels, so that the first cloud or mesh is not late."""
    os.nice(3)  # the control tick comes first, and learning last
    warm_up(robot)
    cover.warm_up()
    _reader(robot)


def read(robot: Robot, batch: Batch) -> Snapshot:
    return _reader(robot).read(batch)
