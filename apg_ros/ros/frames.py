"""Brings other frames into ``base_link``: the arm's own by its joint states, and the rest through tf2, if installed."""

from collections.abc import Iterable
from importlib.util import find_spec
from typing import Any

import numpy as np
from geometry_msgs.msg import Point, Quaternion, TransformStamped, Vector3
from rclpy.time import Time
from std_msgs.msg import Header

from apg_ros.arm.kinematics import link_frames
from apg_ros.arm.robot import BASE_FRAME, GRIPPER_FRAMES, TOOL_FRAME, WORLD_FRAME, Robot
from apg_ros.arm.rotations import pose_matrix, rotation_from_quaternion, rotation_from_rpy
from apg_ros.arm.world import build_world
from apg_ros.errors import InputError
from apg_ros.perception.pose_history import PoseHistory
from apg_ros.ros.topics import seconds
from apg_ros.settings import CameraSettings

STALE = 1.0  # s after which a transform that is not static says nothing of the present
RESTART = 0.5  # s: a clock that goes back by more has started again


def has_tf2() -> bool:
    return all(map(find_spec, ["tf2_ros", "tf2_msgs"]))


def is_base(frame: str) -> bool:
    return frame.lstrip("/") in ("", BASE_FRAME)


def arm_frames(robot: Robot) -> tuple[str, ...]:
    """The frames that the joint states place, the base's first."""
    return *robot.links[:-1], *GRIPPER_FRAMES, TOOL_FRAME


def stamp_of(header: Header) -> float | None:
    """In s; None if it has none that could be a time."""
    return stamp if (stamp := seconds(header.stamp)) > 0 else None


def vector(point: Point | Vector3) -> np.ndarray:
    return np.array([point.x, point.y, point.z])


def rotation(turn: Quaternion) -> np.ndarray:
    """The matrix of a quaternion. All zeros mean no turn, as they do to RViz."""
    quaternion = np.array([turn.w, turn.x, turn.y, turn.z])
    return rotation_from_quaternion(quaternion) if quaternion.any() else np.eye(3)


def tool_in_gripper(robot: Robot) -> np.ndarray:
    return pose_matrix(robot.tool[:, 3], robot.tool[:, :3])


class Frames:
    """``buffer`` is a ``tf2_ros.Buffer``, or None without tf2. Poses are 4 x 4, and times the node's, s."""

    def __init__(self, robot: Robot, buffer: Any = None) -> None:
        self.robot = robot
        self.poses = PoseHistory()
        self.camera = CameraSettings()
        self._buffer = buffer
        self._arm = build_world(robot)
        self._now = 0.0
        self._found: dict[tuple[str, float | None], np.ndarray] = {}

    def advance(self, now: float) -> float:
        """Call before each batch of questions. Returns how far the clock has jumped, if it has started again, or 0."""
        jump = now - self._now if now < self._now - RESTART else 0.0
        if jump and self._buffer is not None:
            self._buffer.clear()  # else it would refuse every new transform as old; it keeps the static ones
        self._now = now
        self._found.clear()
        return jump

    def add(self, transforms: Iterable[TransformStamped], static: bool) -> None:
        for each in transforms:
            stamp = seconds(each.header.stamp)
            if static or not stamp:  # tf2 takes no negative time, and without one a transform could never go stale
                each.header.stamp = Time(seconds=self._now).to_msg()
            if static:
                self._buffer.set_transform_static(each, "apg_adapter")
            elif 0 <= stamp < self._now + STALE:  # one from the future would shut out all until then
                self._buffer.set_transform(each, "apg_adapter")

    def placement(self, frame: str, moment: float | None, what: str) -> np.ndarray:
        """The pose of ``frame`` in ``base_link`` at ``moment``, or else now. An ``InputError`` speaks of ``what``."""
        frame = frame.lstrip("/") or BASE_FRAME
        if (frame, moment) not in self._found:
            try:
                self._found[frame, moment] = self._place(frame, moment)
            except InputError as error:
                raise InputError(f"{what} is in the frame '{frame}', but {error}") from None
        return self._found[frame, moment]

    def mount(self, moment: float | None) -> np.ndarray:
        """The pose that ``camera.link`` and ``camera.pose`` give."""
        pose = np.array(self.camera.pose)
        return self._link(self.camera.link or BASE_FRAME, moment) @ pose_matrix(pose[:3], rotation_from_rpy(pose[3:]))

    def _place(self, frame: str, moment: float | None) -> np.ndarray:
        anchors = list(arm_frames(self.robot)) if self.poses else [BASE_FRAME]
        if self.camera.mounted and self.camera.frame:
            anchors.append(self.camera.frames[0])
        if frame in anchors:
            return self._anchor(frame, moment)
        # The joint states are fresher than any transform made from them, so a static way to a link comes first.
        ways = {anchor: way for anchor in anchors if (way := self._lookup(anchor, frame, None))}
        for anchor in sorted(ways, key=lambda anchor: stamp_of(ways[anchor].header) is not None):
            return self._anchor(anchor, moment) @ self._follow(anchor, frame, moment, ways[anchor])
        if frame in arm_frames(self.robot):
            raise InputError("no joint states have come")
        # In Kinova's description and ours, the base stands at the world's origin. Only tf can say otherwise.
        if frame == WORLD_FRAME:
            return np.eye(4)
        if way := self._lookup(WORLD_FRAME, frame, None):
            return self._follow(WORLD_FRAME, frame, moment, way)
        advice = f"publish it in '{BASE_FRAME}', or for a camera set camera.frame, camera.link and camera.pose"
        if self._buffer is None:
            raise InputError(f"tf2_ros is not installed; {advice}")
        raise InputError(f"tf2 cannot relate that to '{BASE_FRAME}'; check its transform and its stamps, or {advice}")

    def _anchor(self, frame: str, moment: float | None) -> np.ndarray:
        return self._link(frame, moment) if frame in arm_frames(self.robot) else self.mount(moment)

    def _link(self, frame: str, moment: float | None) -> np.ndarray:
        if frame == BASE_FRAME:
            return np.eye(4)
        links = self.robot.links
        link = link_frames(self._arm, self.poses.at(moment)[None])[0, links.index(frame) if frame in links else -1]
        pose = pose_matrix(link[:, 3], link[:, :3])
        return pose @ tool_in_gripper(self.robot) if frame == TOOL_FRAME else pose

    def _follow(self, anchor: str, frame: str, moment: float | None, latest: TransformStamped) -> np.ndarray:
        """The pose of ``frame`` in ``anchor``: at ``moment`` if tf2 knows it, or else the ``latest``, if fresh."""
        way = self._lookup(anchor, frame, moment) if moment else None
        stamp = stamp_of(latest.header)  # a way that is all static has none
        if not way and stamp and abs(self._now - stamp) > STALE:
            raise InputError(
                f"its transform is stale: the last is stamped {stamp:.1f} s, which is over {STALE:g} s from now;"
                " keep publishing it, or make it static"
            )
        found = (way or latest).transform
        return pose_matrix(vector(found.translation), rotation(found.rotation))

    def _lookup(self, anchor: str, frame: str, moment: float | None) -> TransformStamped | None:
        time = Time(seconds=max(moment or 0.0, 0.0))
        if self._buffer is None or not self._buffer.can_transform(anchor, frame, time):
            return None
        return self._buffer.lookup_transform(anchor, frame, time)
