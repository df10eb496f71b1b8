"""Stands in for tf2_ros. As there, a way that is all static has no stamp, and old data is refused until ``clear``."""

import numpy as np
from geometry_msgs.msg import Quaternion, TransformStamped, Vector3
from rclpy.time import Time
from scipy.spatial.transform import Rotation

CACHE = 10.0  # s


class Buffer:
    def __init__(self):
        self._static, self._dynamic = {}, {}  # by child frame: its parent, and its pose or its poses by time

    def set_transform_static(self, transform, authority):
        self._static[transform.child_frame_id] = transform.header.frame_id, _matrix(transform)

    def set_transform(self, transform, authority):
        time = Time.from_msg(transform.header.stamp).nanoseconds / 1e9
        poses = self._dynamic.setdefault(transform.child_frame_id, (transform.header.frame_id, {}))[1]
        if time > max(poses, default=0) - CACHE:
            poses[time] = _matrix(transform)

    def clear(self):
        self._dynamic.clear()

    def can_transform(self, target_frame, source_frame, time):
        return self._find(target_frame, source_frame, time.nanoseconds / 1e9) is not None

    def lookup_transform(self, target_frame, source_frame, time):
        pose, stamp = self._find(target_frame, source_frame, time.nanoseconds / 1e9)
        found = TransformStamped()
        found.header.stamp = Time(seconds=stamp).to_msg()
        found.transform.translation = Vector3(**dict(zip("xyz", pose[:3, 3].tolist(), strict=True)))
        turn = Rotation.from_matrix(pose[:3, :3]).as_quat().tolist()
        found.transform.rotation = Quaternion(**dict(zip("xyzw", turn, strict=True)))
        return found

    def _find(self, target, source, time):
        above_target = self._ancestors(target, time)
        for frame, (pose, stamps) in self._ancestors(source, time).items():
            if frame in above_target:
                other, more = above_target[frame]
                return np.linalg.inv(other) @ pose, min(stamps + more, default=0.0)
        return None

    def _ancestors(self, frame, time):
        """The frame's pose in each frame above it, and the stamps of the dynamic steps on the way."""
        found, pose, stamps = {}, np.eye(4), []
        while True:
            found[frame] = pose, stamps
            if frame in self._static:
                frame, step = self._static[frame]
            elif frame in self._dynamic:
                frame, poses = self._dynamic[frame]
                if time and not min(poses) <= time <= max(poses):
                    return found
                stamp = max(each for each in poses if not time or each <= time)
                step, stamps = poses[stamp], [*stamps, stamp]
            else:
                return found
            pose = step @ pose


class TransformListener:
    """In a cell whose arm stands 0.3 m above the frame ``floor``."""

    def __init__(self, buffer, node):
        stand = TransformStamped(child_frame_id="base_link")
        stand.header.frame_id, stand.transform.translation.z = "floor", 0.3
        buffer.set_transform_static(stand, "test")


def _matrix(transform):
    shift, turn, pose = transform.transform.translation, transform.transform.rotation, np.eye(4)
    pose[:3, :3] = Rotation.from_quat([turn.x, turn.y, turn.z, turn.w]).as_matrix()
    pose[:3, 3] = shift.x, shift.y, shift.z
    return pose
