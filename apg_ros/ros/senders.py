"""Notices that more than one publisher is sending on a topic."""

import math
import time
from typing import Any

from rclpy.node import Node

from apg_ros.ros import topics

PAUSE = 0.5  # s of silence after which a message begins a new stream, as that of a restarted node does
MEMORY = 2.0  # s for which a second sender is remembered


class Senders:
    """ROS counts a killed publisher until its lease ends, and Jazzy does not say who sent a message.

    But each publisher numbers its own messages upward, so where two take turns the numbers go back.
    """

    def __init__(self, node: Node, topic: str, own: int = 0) -> None:
        """The node itself has ``own`` publishers on the topic, whose messages are not given to ``hear``."""
        self._node = node
        self._topic = node.resolve_topic_name(topic)
        self._own = own
        self._number = 0
        self._heard = self._clashed = -math.inf  # s on the steady clock
        self._known = 1  # publishers that have been there since the stream began

    def hear(self, info: dict[str, Any]) -> None:
        number = info["publication_sequence_number"]
        arrived = topics.arrival_time(info)
        if number is None:  # this middleware numbers nothing, so every publisher is taken to send
            self._clashed = arrived
        elif arrived - self._heard > PAUSE:
            self._known = self._count()
        elif number <= self._number and self._count() > 1:
            self._clashed = arrived
        self._number = number or 0
        self._heard = arrived

    def several(self) -> bool:
        """Whether a second publisher has lately sent something, and is still there."""
        return time.monotonic() - self._clashed < MEMORY and self._count() > 1

    def joined(self) -> bool:
        """Whether another publisher has appeared beside a stream that is flowing, though it may not have sent yet."""
        count = self._count()
        self._known = max(min(self._known, count), 1)
        return count > self._known and time.monotonic() - self._heard < PAUSE

    def _count(self) -> int:
        return self._node.count_publishers(self._topic) - self._own
