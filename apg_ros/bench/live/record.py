"""What the cell notes down during a trial."""

import time
from dataclasses import dataclass, field

import numpy as np

from apg_ros.backends.interface import Reading
from apg_ros.runtime.loop import LEARNING, ON_THE_WAY


@dataclass
class Record:
    """From one goal on. Times are in s on the steady clock."""

    began: float = field(default_factory=time.monotonic)
    states: list[tuple[float, Reading]] = field(default_factory=list)
    commands: list[tuple[float, np.ndarray]] = field(default_factory=list)
    said: list[tuple[float, str]] = field(default_factory=list)  # each change of the adapter's status or reason
    learning_ticks: list[float] = field(default_factory=list)  # s that the adapter took over each
    reports: int = 0  # of the obstacles

    @property
    def trainings(self) -> int:
        return len([words for _, words in self.said if LEARNING in words or ON_THE_WAY in words])
