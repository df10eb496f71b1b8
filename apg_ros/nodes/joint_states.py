"""Picks the arm's state out of ``sensor_msgs/JointState`` messages."""

from collections import deque

import numpy as np
from sensor_msgs.msg import JointState

from apg_ros.arm.robot import gen3_lite
from apg_ros.nodes.topics import seconds

CLOCK_RESET = 0.5  # s: a stamp further back than this means that the clock has started again
LATEST = 0.15  # s that a joint state may be late: with the arm's own delay, the most that the model allows for
OTHER_CLOCK = 600.0  # s late, from which a stamp is taken to count from some other zero
DIFFERENCING = 0.02  # s: the shortest span over which a missing velocity is worked out


def lateness(message: JointState, now: float) -> float:
    """How long before ``now`` the state was measured, s; 0 if its stamp does not say."""
    stamp = seconds(message.header.stamp)
    return now - stamp if stamp and now - stamp < OTHER_CLOCK else 0.0


class JointReader:
    def __init__(self) -> None:
        self._recent: deque[tuple[float, np.ndarray]] = deque(maxlen=50)

    def read(self, message: JointState, received: float) -> tuple[np.ndarray, np.ndarray] | None:
        """Positions and velocities in the arm's order, or None if the message holds no new state of the whole arm."""
        names = list(message.name)
        if len(message.position) != len(names) or not set(gen3_lite().joints) <= set(names):
            return None
        order = [names.index(joint) for joint in gen3_lite().joints]
        position = np.array(message.position)[order]
        stamp = seconds(message.header.stamp) or received
        behind = self._recent[-1][0] - stamp if self._recent else -1.0
        if not np.isfinite(position).all() or 0 <= behind < CLOCK_RESET:
            return None
        if behind > 0:
            self._recent.clear()
        self._recent.append((stamp, position))
        velocity = np.array(message.velocity)[order] if len(message.velocity) == len(names) else np.full(6, np.nan)
        reported = velocity if np.isfinite(velocity).all() else None
        if reported is None or not reported.any():  # some drivers fill in zeros for what they do not measure
            for then, earlier in reversed(self._recent):
                if stamp - then >= DIFFERENCING:
                    return position, (position - earlier) / (stamp - then)
        return None if reported is None else (position, reported)
