"""Hears point clouds as surely as their publishers allow."""

from collections.abc import Callable

from rclpy.event_handler import SubscriptionEventCallbacks
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import PointCloud2

from apg_ros.ros import topics
from apg_ros.ros.tunable_node import TunableNode

FRAME_AT = 16  # bytes into a serialized cloud: past the encoding's mark, the stamp, and the frame's length


def frame_of(cloud: bytes) -> bytes:
    """The ``frame_id`` of a cloud, without the time that it takes to read the rest."""
    return cloud[FRAME_AT : cloud.find(0, FRAME_AT)]


class CloudInlet:
    """A cloud travels in many fragments, and with best effort one lost fragment loses it all.

    So this listens reliably, unless a publisher offers no more than best effort. Listening in both ways at once would
    have every cloud sent twice.
    """

    def __init__(self, node: TunableNode, callback: Callable[[bytes], None]) -> None:
        self._node = node
        self._callback = callback
        self._subscribe(ReliabilityPolicy.RELIABLE)
        node.every(0.25, self._match)

    def _subscribe(self, reliability: ReliabilityPolicy) -> None:
        quality = QoSProfile(depth=3, reliability=reliability)
        quiet = SubscriptionEventCallbacks(use_default_callbacks=False)
        self._subscription = self._node.create_subscription(
            PointCloud2, topics.POINTS, self._callback, quality, event_callbacks=quiet, raw=True
        )

    def _match(self) -> None:
        publishers = self._node.get_publishers_info_by_topic(self._subscription.topic_name)
        lossy = any(each.qos_profile.reliability == ReliabilityPolicy.BEST_EFFORT for each in publishers)
        wanted = ReliabilityPolicy.BEST_EFFORT if lossy else ReliabilityPolicy.RELIABLE
        if wanted != self._subscription.qos_profile.reliability:
            self._node.destroy_subscription(self._subscription)
            self._subscribe(wanted)
