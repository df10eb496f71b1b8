"""Keeps the depth cameras' one map, and knows which of them cannot be relied on."""

from dataclasses import dataclass, replace

import numpy as np
from sensor_msgs.msg import PointCloud2

from apg_ros.arm.kinematics import World
from apg_ros.arm.obstacle import Obstacle
from apg_ros.arm.robot import WORLD_FRAME
from apg_ros.errors import InputError
from apg_ros.perception.boxes import PADDING
from apg_ros.perception.cloud import CloudMap, Sighting
from apg_ros.ros.frames import Frames, arm_frames
from apg_ros.ros.point_cloud import read_points
from apg_ros.ros.topics import POINTS, seconds
from apg_ros.settings import CameraSettings, GuardSettings, Settings

SILENCE = 0.6  # s
OLDEST = 1.0  # s that a cloud's stamp may be from when it came
EXPOSURE = 0.03  # s that a cloud's stamp may be off, and
LATENCY = 0.15  # s by which an unstamped one may be late
PLACES = "", WORLD_FRAME, "map", "odom"  # frames whose origin is no camera
LOWEST = 0.03  # m above the table: nor is one that lies on it
ADVICE = "if what a camera saw has gone, call apg_adapter/forget; if it is the arm or the table, raise camera.error"


@dataclass
class _Camera:
    number: int
    heard: float = -np.inf  # s
    trouble: str = ""  # with its latest cloud
    worked: bool = False  # ever


class Cameras:
    """Each ``frame_id`` is one camera. Times are the node's, s."""

    def __init__(self, frames: Frames) -> None:
        self._frames = frames
        self._map = CloudMap(frames.robot)
        self._cameras: dict[str, _Camera] = {}
        self._count = 0
        self.boxes: tuple[Obstacle, ...] = ()

    @property
    def advice(self) -> str:
        """For a user whose way is blocked."""
        return ADVICE if self.boxes else ""

    def take(self, cloud: PointCloud2, came: float, arm: World, settings: Settings) -> None:
        """Take a cloud into the map, without the points of ``arm``. One that cannot be used changes nothing there."""
        frame = cloud.header.frame_id.lstrip("/")
        if frame not in self._cameras:
            self._count += 1
            self._cameras[frame] = _Camera(self._count)
        camera = self._cameras[frame]
        camera.heard = came
        try:
            self._map_in(cloud, camera.number, came, arm, settings)
        except InputError as error:
            camera.trouble = str(error)
            return
        camera.trouble = ""
        camera.worked = True
        if "" in self._cameras and not self._cameras[""].worked:  # a blank message was this camera's, as like as not
            del self._cameras[""]
        # The boxes' own padding and the guard's usual margin take up some of the error, and the rest is added.
        more = max(settings.camera.error - PADDING - GuardSettings.margin, 0.0)
        boxes = self._map.cover.boxes
        self.boxes = tuple(replace(box, size=box.size + 2 * more, seen=True, padding=PADDING + more) for box in boxes)

    def trouble(self, now: float, settings: CameraSettings) -> str:
        """Why the map cannot be relied on, if so."""
        if settings.mounted and not settings.frame.strip():
            return "camera.link or camera.pose is set; set camera.frame too, to the frame_id of that camera's clouds"
        for frame in settings.frames:
            if frame not in self._cameras:
                others = f", only from {', '.join(map(repr, self._cameras))}" if self._cameras else ""
                return f"no cloud has come on '{POINTS}' from the camera in '{frame}'{others}"
        for frame, camera in self._cameras.items():
            if camera.trouble:
                return camera.trouble
            if now - camera.heard > SILENCE:
                return f"the camera in '{frame}' has fallen silent for over {SILENCE:g} s"
        return ""

    def forget(self) -> None:
        """Empty the map. Each camera that has worked must be heard again before the arm moves."""
        self._map = CloudMap(self._frames.robot)
        self.boxes = ()
        self._cameras = {frame: camera for frame, camera in self._cameras.items() if camera.worked}
        for frame, camera in self._cameras.items():
            camera.trouble = f"the map is forgotten, and no new cloud has come from the camera in '{frame}'"

    def shift(self, by: float) -> None:
        """The clock has jumped ``by`` s."""
        for camera in self._cameras.values():
            camera.heard += by

    def _map_in(self, cloud: PointCloud2, number: int, came: float, arm: World, settings: Settings) -> None:
        frame = cloud.header.frame_id.lstrip("/")
        stamp = seconds(cloud.header.stamp)
        points = read_points(cloud)
        if stamp and abs(came - stamp) > OLDEST:
            when = f"{came - stamp:.1f} s ago" if stamp < came else f"{stamp - came:.1f} s ahead"
            raise InputError(f"the cloud in '{frame}' is stamped {when}; check its clock, and use_sim_time")
        moments = np.linspace(stamp - EXPOSURE, stamp + EXPOSURE, 3) if stamp else np.linspace(came - LATENCY, came, 5)
        taken = stamp or came - EXPOSURE
        table = settings.cell.table_height
        pose = self._frames.placement(frame, taken, "a cloud")
        points = points @ pose[:3, :3].T + pose[:3, 3]
        try:
            poses = np.array([self._frames.poses.at(moment) for moment in moments])
            sighting = Sighting(number, points, self._viewpoint(frame, pose, taken, table), poses)
            self._map.update(sighting, arm, table, settings.camera.error)
        except InputError as error:
            raise InputError(f"the cloud in '{frame}' cannot be used: {error}") from None

    def _viewpoint(self, frame: str, pose: np.ndarray, moment: float, table: float) -> np.ndarray | None:
        """Where the camera was, m in ``base_link``: at the origin of its cloud's frame, unless that is not its own."""
        settings = self._frames.camera
        if settings.mounted and settings.frames[:1] == [frame]:
            pose = self._frames.mount(moment)
        elif frame in PLACES or frame in arm_frames(self._frames.robot):
            return None
        return pose[:3, 3].copy() if pose[2, 3] > table + LOWEST else None
