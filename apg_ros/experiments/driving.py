"""What every method is given and what it gives back, and the product's controller with a stopwatch on it."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from apg_ros.backends.interface import SimulatedArm
from apg_ros.files.motion import Motion
from apg_ros.policy.policy import Policy
from apg_ros.reach.situation import Situation
from apg_ros.runtime.controller import Controller

Driver = Callable[[SimulatedArm, Situation, np.ndarray], Motion]  # one motion from a start, with no learning


@dataclass(frozen=True, eq=False)
class Assignment:
    """A scene to learn. It holds neither the trials nor the simulator's settings."""

    arm: SimulatedArm
    situation: Situation
    start: np.ndarray  # (6,) rad
    spread: float  # rad
    seed: int
    budget: int  # episodes, for the methods that learn on the arm
    episodes: list[Motion] = field(default_factory=list)  # the method adds every motion that it makes to learn
    ticks: list[float] = field(default_factory=list)  # and its driver adds the time of each control tick, s


class TimedPolicy(Policy):
    """Keeps count of the time spent inside the black box."""

    def __init__(self, file: Path) -> None:
        super().__init__(file)
        self.spent, model = 0.0, self._model  # s

        def timed(observations: np.ndarray) -> np.ndarray:
            began = time.perf_counter()
            outputs = model(observations)
            self.spent += time.perf_counter() - began
            return outputs

        self._model: Any = timed


class ZeroPolicy(TimedPolicy):
    """Asks for no motion at all, so that the adapter has to do everything."""

    def act(self, position: np.ndarray, *_: Any, **__: Any) -> np.ndarray:
        return np.zeros(position.shape)

    def command(self, action: np.ndarray, position: np.ndarray) -> np.ndarray:
        return np.zeros(position.shape)


class TimedController(Controller):
    """Adds to ``ticks`` the time of each tick in which it drives, s, less the black box's own."""

    def __init__(self, response: np.ndarray, ticks: list[float]) -> None:
        super().__init__(response)
        self._times = ticks

    def tick(self, situation: Situation, position: np.ndarray, velocity: np.ndarray, age: float = 0.0) -> np.ndarray:
        policy = situation.policy
        if self.nominal is None or not isinstance(policy, TimedPolicy):
            return super().tick(situation, position, velocity, age)
        began = time.perf_counter() - policy.spent
        command = super().tick(situation, position, velocity, age)
        self._times.append(time.perf_counter() - policy.spent - began)
        return command
