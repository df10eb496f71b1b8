"""The policy and the control loop, with a stopwatch on each."""

import time
from pathlib import Path
from typing import Any

import numpy as np

from apg_ros.adaptation.detours import Detours
from apg_ros.learning.fit import Fit
from apg_ros.policy.policy import Policy
from apg_ros.reach.situation import Situation
from apg_ros.runtime.lockstep import without_learning
from apg_ros.runtime.stepped import SteppedLoop


class TimedPolicy(Policy):
    """Keeps count of the time spent inside the black box."""

    def __init__(self, file: Path) -> None:
        super().__init__(file)
        self.spent = 0.0  # s
        function = self._model.function

        def timed(observations: np.ndarray) -> np.ndarray:
            began = time.perf_counter()
            outputs = function(observations)
            self.spent += time.perf_counter() - began
            return outputs

        self._model.function = timed


class ZeroPolicy(TimedPolicy):
    """Asks for no motion at all, so that the detour has to do everything."""

    def act(self, position: np.ndarray, *_: Any, **__: Any) -> np.ndarray:
        return np.zeros(position.shape)

    def command(self, action: np.ndarray, position: np.ndarray) -> np.ndarray:
        return np.zeros(position.shape)


class TimedLoop(SteppedLoop):
    """Learns nothing, and adds to ``ticks`` the time of each tick in which it drives, s, less the black box's own.

    A tick with a forecast in it is left out: in real time, that runs in another process.
    """

    def __init__(self, situation: Situation, detours: Detours, fit: Fit, ticks: list[float]) -> None:
        super().__init__(situation.policy, without_learning(situation.settings), detours, fit)
        self._times = ticks

    def tick(self) -> np.ndarray:
        policy = self.policy
        choice = self.choice
        if self.status != "moving" or not isinstance(policy, TimedPolicy):
            return super().tick()
        began = time.perf_counter() - policy.spent
        command = super().tick()
        if self.choice is choice:
            self._times.append(time.perf_counter() - policy.spent - began)
        return command
