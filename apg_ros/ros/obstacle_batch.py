"""What the adapter sends to the process that reads obstacles, and what it gets back."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from apg_ros.arm.obstacle import Obstacle
from apg_ros.settings import Settings

NO_OBSTACLES_YET = "no word on obstacles yet; an empty array will do"


class Received(NamedTuple):
    """One message, still serialized."""

    topic: str
    content: bytes
    came: float  # s
    number: int | None = None  # in its publisher's count
    publishers: int = 1  # that its topic had had by then


@dataclass(frozen=True)
class Batch:
    """The messages that have come since the last batch, and what it takes to read them. Times are the node's, s."""

    messages: Sequence[Received]
    now: float
    poses: Sequence[tuple[float, np.ndarray]]  # the arm's, since the last batch
    held: tuple[Obstacle, ...]  # what the arm has picked up, which a camera must not take for an obstacle
    settings: Settings
    forget: bool = False  # whether the user has asked to drop all that is only remembered
    closure: float = 0.0  # of the gripper

    def on(self, topic: str) -> list[Received]:
        """The messages on one topic. One that came just before the clock was put back counts as coming now."""
        return [each._replace(came=min(each.came, self.now)) for each in self.messages if each.topic == topic]


@dataclass(frozen=True)
class Snapshot:
    """What the reader knows once it has read a batch."""

    obstacles: Sequence[Obstacle] | None  # at the batch's ``now``; None if they are as before
    trouble: str  # why they cannot be relied on, if so
    advice: str  # for a user whose way they block
    goals: Sequence[np.ndarray | str]  # each in ``base_link``, or why it is not
    picture: bytes | None  # a serialized MarkerArray for RViz, when there is a new one
