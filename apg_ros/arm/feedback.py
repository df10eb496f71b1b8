"""Whether joint states can be believed: an arm cannot jump, and it follows its commands."""

from collections import deque

import numpy as np

from apg_ros.arm.response import LONGEST_DELAY
from apg_ros.arm.robot import TICK, gen3_lite

JUMP, UNEVEN = 0.02, 0.1  # rad of error in a position, and s in the time between two states
ACTING = LONGEST_DELAY + 3  # ticks within which a command has shown, on the latest and laggiest arm
# Ticks of commands that are looked at, and rad that they must ask for: a brisk joint is judged sooner than a slow one.
SPANS = (10, 0.01), (50, 0.025)
FOLLOWING = 0.15  # share of what was asked


def jumped(position: np.ndarray, velocity: np.ndarray, later: np.ndarray, interval: float) -> bool:
    """Whether no arm in this state could be at ``later``, rad, about ``interval`` s on."""
    robot, longest = gen3_lite(), interval + UNEVEN
    coasted, gained = (
        velocity * longest,
        JUMP + np.minimum(robot.acceleration_limit * longest / 2, 2 * robot.speed_limit) * longest,
    )
    moved = later - position
    return bool(((moved < np.minimum(coasted, 0) - gained) | (moved > np.maximum(coasted, 0) + gained)).any())


class Obedience:
    """Compares the way that each joint was told to go with the way that it went."""

    def __init__(self) -> None:
        self._ticks: deque[tuple[np.ndarray, np.ndarray]] = deque(maxlen=SPANS[-1][0] + ACTING)

    def add(self, position: np.ndarray, command: np.ndarray) -> None:
        self._ticks.append((position, command))

    def forget(self) -> None:
        self._ticks.clear()

    def deaf_joint(self) -> str:
        """The name of a joint that does not follow; empty if all do."""
        if len(self._ticks) <= ACTING:
            return ""
        poses, commands = np.array(self._ticks).transpose(1, 0, 2)
        for span, least in SPANS:
            asked = TICK * commands[-span - ACTING : -ACTING].sum(axis=0)
            way = poses[-span - ACTING :] * np.sign(asked)
            gone = (way - np.minimum.accumulate(way)).max(axis=0)  # it may first have had to turn round
            for joint in np.flatnonzero((np.abs(asked) > least) & (gone < FOLLOWING * np.abs(asked))):
                return gen3_lite().joints[joint]
        return ""
