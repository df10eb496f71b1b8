"""Turns obstacle messages into obstacles. It runs in a worker process: a large message takes many ticks to read."""

from collections.abc import Sequence

import numpy as np
from geometry_msgs.msg import PointStamped
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import PointCloud2

from apg_ros.arm.obstacle import MOST_OBSTACLES, Obstacle
from apg_ros.arm.packed import alike, packed
from apg_ros.arm.world import Grip, build_world
from apg_ros.errors import InputError
from apg_ros.ros import topics
from apg_ros.ros.cameras import Cameras
from apg_ros.ros.frames import Frames, stamp_of, vector
from apg_ros.ros.marker_array import read_markers
from apg_ros.ros.marker_scene import MarkerScene, Report, clears
from apg_ros.ros.obstacle_batch import NO_OBSTACLES_YET, Batch, Received, Snapshot
from apg_ros.ros.obstacle_display import Picture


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
