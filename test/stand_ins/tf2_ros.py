"""Stands in for tf2_ros, in a cell whose arm stands 0.3 m above the frame ``world``."""

from geometry_msgs.msg import TransformStamped


class Buffer:
    def can_transform(self, target_frame, source_frame, time):
        return (target_frame, source_frame) == ("base_link", "world")

    def lookup_transform(self, target_frame, source_frame, time):
        found = TransformStamped()
        found.transform.translation.z = -0.3
        return found


class TransformListener:
    def __init__(self, buffer, node):
        pass
