"""Everything that the adapter hears about obstacles, gathered into one list for the supervisor."""

import time
from collections.abc import Callable

import numpy as np
from std_msgs.msg import String
from visualization_msgs.msg import MarkerArray

from apg_ros.arm.obstacle import Obstacle
from apg_ros.arm.robot import FINGER_JOINT
from apg_ros.nodes import topics
from apg_ros.nodes.base import TunableNode
from apg_ros.nodes.markers import MarkerScene

SILENT = 0.12  # s without a word from a source that must be alive
OPEN = 0.03  # rad; up to this, the URDF's open fingers cover the real ones
# All the room that the fingers pass through as they close, in tool_frame.
CLOSING_FINGERS = Obstacle("fingers", "box", np.array([0.0, 0.0, -0.012]), np.array([0.156, 0.024, 0.1]), held=True)


class Surroundings:
    """Calls ``tell`` with the obstacles, why they cannot be relied on if so, and when they were so, on any change."""

    def __init__(self, node: TunableNode, tell: Callable[[tuple[Obstacle, ...], str, float], None]) -> None:
        self._node, self._tell, self._markers = node, tell, MarkerScene()
        sources = node.declare(
            "obstacle_sources", "", "Comma-separated names that must keep coming on obstacles_alive."
        )
        self._alive = {name.strip(): -np.inf for name in sources.split(",") if name.strip()}
        self._heard, self._closing, self._silence = False, False, ""
        topics.listen(node, MarkerArray, topics.OBSTACLES, self._on_markers)
        topics.follow(node, String, topics.OBSTACLES_ALIVE, self._on_alive, depth=10)

    def grip(self, names: list[str], positions: list[float]) -> None:
        """Take in a joint state, which may say that the fingers are no longer open."""
        for name, angle in zip(names, positions, strict=False):
            if name == FINGER_JOINT and (angle > OPEN) != self._closing:
                self._closing = not self._closing
                self._update()

    def check(self, now: float) -> None:
        """Call before each tick, to notice what has expired or fallen silent."""
        silent = [name for name, heard in self._alive.items() if now - heard > SILENT]
        silence = f"the obstacles are stale: no word from '{silent[0]}'" if silent else ""
        if self._markers.expire(self._clock()) or silence != self._silence:
            self._silence = silence
            self._update()

    def _clock(self) -> float:
        return self._node.get_clock().now().nanoseconds / 1e9

    def _on_markers(self, message: MarkerArray) -> None:
        self._heard = True
        self._markers.update(message, self._clock())
        self._update()

    def _on_alive(self, message: String, info: dict[str, int]) -> None:
        if message.data in self._alive:
            self._alive[message.data] = topics.arrival_time(info)

    def _update(self) -> None:
        if self._heard:
            obstacles, trouble = self._markers.obstacles()
            fingers = (CLOSING_FINGERS,) if self._closing else ()
            self._tell(obstacles + fingers, trouble or self._silence, time.monotonic())
