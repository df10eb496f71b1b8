"""The obstacles that the adapter obeys, as markers for RViz."""

from math import inf

from rclpy.serialization import serialize_message
from visualization_msgs.msg import Marker, MarkerArray

from apg_ros.arm.obstacle import Obstacle
from apg_ros.ros.markers import obstacle_marker

PERIOD = 0.5  # s between two pictures, at least
AT_ONCE = 50  # markers


class Picture:
    """Draws a few markers at a time: a large scene all at once would keep the next message from being read in time."""

    def __init__(self) -> None:
        self._newest: tuple[Obstacle, ...] | None = None  # not yet begun
        self._drawing: tuple[Obstacle, ...] | None = None
        self._markers: list[Marker] = []
        self._finished = -inf

    def draw(self, changed: tuple[Obstacle, ...] | None, now: float) -> bytes | None:
        """Take in the obstacles if they have changed. Returns a serialized ``MarkerArray`` whenever one is complete."""
        if changed is not None:
            self._newest = changed
        if self._drawing is None and not 0 <= now - self._finished < PERIOD:
            self._drawing = self._newest
            self._newest = None
            self._markers = []
        if self._drawing is None:
            return None
        done = len(self._markers)
        for number, obstacle in enumerate(self._drawing[done : done + AT_ONCE], done):
            self._markers.append(obstacle_marker(obstacle, "obeyed", number))
        if len(self._markers) < len(self._drawing):
            return None
        self._drawing = None
        self._finished = now
        return serialize_message(MarkerArray(markers=[Marker(action=Marker.DELETEALL), *self._markers]))
