"""Turns obstacle messages into obstacles. It runs in a worker process: a large message takes many ticks to read."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from geometry_msgs.msg import PointStamped
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import PointCloud2
from visualization_msgs.msg import Marker, MarkerArray

from apg_ros.arm.obstacle import MOST_OBSTACLES, Obstacle, alike
from apg_ros.arm.world import build_world
from apg_ros.errors import InputError
from apg_ros.nodes import topics
from apg_ros.nodes.frames import Frames, has_tf2, vector
from apg_ros.nodes.marker_scene import MarkerScene
from apg_ros.nodes.point_cloud import read_points
from apg_ros.sensing.cloud import CloudMap
from apg_ros.settings import Settings

NO_OBSTACLES_YET = "no word on obstacles yet; an empty array will do"
CAMERA_SILENCE = 0.6  # s
EXPOSURE = 0.03  # s that a cloud's stamp may be off, and
LATENCY = 0.15  # s by which an unstamped one may be late


@dataclass(frozen=True)
class Post:
    """The messages that have come, still in their bytes, and what it takes to read them. Times are the node's, s."""

    messages: Sequence[tuple[str, bytes, float]]  # the topic, the message, and when it came
    now: float
    poses: Sequence[tuple[float, np.ndarray]]  # the arm's, lately
    held: tuple[Obstacle, ...]
    settings: Settings


@dataclass(frozen=True)
class View:
    obstacles: tuple[Obstacle, ...] | None  # at the post's ``now``; None if they are as before
    trouble: str  # why they cannot be relied on, if so
    goals: Sequence[np.ndarray | str]  # each in ``base_link``, or why it is not


class Senses:
    def __init__(self, frames: Frames) -> None:
        self._frames, self._markers = frames, MarkerScene(frames)
        self._maps: dict[str, CloudMap] = {}
        self._cameras: dict[str, tuple[float, str]] = {}  # when each was last heard, and what was wrong then
        self._obstacles: tuple[Obstacle, ...] | None = None
        self._heard = False

    def read(self, post: Post) -> View:
        goals, clouds = [], {}
        for topic, content, came in post.messages:
            if topic == topics.POINTS:
                cloud = deserialize_message(content, PointCloud2)
                clouds[cloud.header.frame_id] = cloud, came
            elif topic == topics.GOAL:
                goals.append(self._goal(deserialize_message(content, PointStamped)))
            elif topic != topics.OBSTACLES:
                self._transforms(content, static=topic == topics.TF_STATIC)
            self._heard |= topic in (topics.OBSTACLES, topics.POINTS)
        for markers, came in _standing(post.messages):
            self._markers.update(markers, came)
        self._markers.expire(post.now)
        obstacles, trouble = self._markers.obstacles(post.now)
        held = post.held + tuple(each for each in obstacles if each.held)
        for camera, (cloud, came) in clouds.items():
            self._cameras[camera] = came, self._cloud(cloud, came, post, held)
        for camera, (heard, wrong) in self._cameras.items():
            silence = f"the camera in '{camera}' has fallen silent" if post.now - heard > CAMERA_SILENCE else ""
            trouble = trouble or wrong or silence
        obstacles += post.held + tuple(box for each in self._maps.values() for box in each.boxes)
        if len(obstacles) > MOST_OBSTACLES:
            obstacles, trouble = (), f"there are {len(obstacles)} obstacles, and the limit is {MOST_OBSTACLES}"
        before, self._obstacles = self._obstacles, obstacles
        same = before is not None and (before == obstacles or alike(before, obstacles, 0.0))
        return View(None if same else obstacles, trouble if self._heard else NO_OBSTACLES_YET, goals)

    def _goal(self, goal: PointStamped) -> np.ndarray | str:
        try:
            turn, origin = self._frames.placement(goal.header, "the goal")
        except InputError as error:
            return str(error)
        return origin + turn @ vector(goal.point)

    def _cloud(self, cloud: PointCloud2, came: float, post: Post, held: tuple[Obstacle, ...]) -> str:
        """Take a cloud into its camera's map. Returns what is wrong with it, if anything."""
        camera, stamp = cloud.header.frame_id, topics.seconds(cloud.header.stamp)
        if not post.poses:
            return "a cloud needs joint states, to tell the arm from its obstacles"
        if stamp and came - stamp > 1:
            return f"the cloud in '{camera}' is stamped {came - stamp:.1f} s ago; check its clock, and use_sim_time"
        try:
            points, (turn, origin) = read_points(cloud), self._frames.placement(cloud.header, "a cloud")
        except InputError as error:
            return str(error)
        moments = np.linspace(stamp - EXPOSURE, stamp + EXPOSURE, 3) if stamp else np.linspace(came - LATENCY, came, 5)
        times, poses = (np.array(column) for column in zip(*post.poses, strict=True))
        poses = np.column_stack([np.interp(moments, times, joint) for joint in poses.T])
        arm, table = build_world(held, post.settings), post.settings.cell.table_height
        self._maps.setdefault(camera, CloudMap("seen by a camera")).update(
            origin + points @ turn.T, origin if origin.any() else None, arm, poses, table
        )
        return ""

    def _transforms(self, content: bytes, static: bool) -> None:
        from tf2_msgs.msg import TFMessage

        buffer = self._frames.buffer
        for transform in deserialize_message(content, TFMessage).transforms:
            (buffer.set_transform_static if static else buffer.set_transform)(transform, "apg_adapter")


def _standing(messages: Sequence[tuple[str, bytes, float]]) -> list[tuple[MarkerArray, float]]:
    """The marker messages, less what later ones replace. Reading that too would put a slow reader further behind."""
    standing, replaced = [], set[tuple[str, int]]()
    for topic, content, came in reversed(messages):
        if topic == topics.OBSTACLES:
            markers = deserialize_message(content, MarkerArray).markers
            kept = [each for each in markers if each.action == Marker.DELETEALL or (each.ns, each.id) not in replaced]
            standing.append((MarkerArray(markers=kept), came))
            if any(each.action == Marker.DELETEALL and not each.ns for each in kept):
                break
            replaced.update((each.ns, each.id) for each in kept if each.action != Marker.DELETEALL)
    return standing[::-1]


@cache
def _senses() -> Senses:
    buffer: Any = None
    if has_tf2():
        from tf2_ros import Buffer

        buffer = Buffer()
    return Senses(Frames(buffer))


def prepare() -> None:
    """Load the kernels, so that the first cloud is not late."""
    CloudMap("").update(np.full((9, 3), 0.5), None, build_world(), np.zeros((1, 6)), 0.0)
    _senses()


def read(post: Post) -> View:
    return _senses().read(post)
