"""The product on a goal that it has never seen, and on an arm that it has never moved: the headline's method."""

import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

import numpy as np

from apg_ros.backends.interface import SimulatedArm
from apg_ros.experiments.assignment import Assignment, Computing
from apg_ros.files.motion import Motion
from apg_ros.reach.glance import get_to_know
from apg_ros.reach.situation import Situation
from apg_ros.runtime.executors import InlineExecutor
from apg_ros.runtime.lockstep import reach
from apg_ros.runtime.stepped import SteppedLoop


def reach_afresh(assignment: Assignment, arm: SimulatedArm, situation: Situation, start: np.ndarray) -> Motion:
    """One motion with a new loop, as ``Adapter(blocking=True)`` makes it."""
    get_to_know(situation.policy)
    loop = _TimedStart(situation, assignment.seed)
    motion = reach(arm, loop, situation, start)
    assignment.computing.append(Computing(loop.until_moving, loop.until_moving + loop.later.spent))
    return motion


class _TimedExecutor(InlineExecutor):
    spent = 0.0  # s

    def submit(self, job: Callable[..., Any], *arguments: Any) -> Future[Any]:
        began = time.perf_counter()
        result = super().submit(job, *arguments)
        self.spent += time.perf_counter() - began
        return result


class _TimedStart(SteppedLoop):
    """Times every tick until the arm first sets off, and from then on the learning and the forecasts."""

    def __init__(self, situation: Situation, seed: int) -> None:
        super().__init__(situation.policy, situation.settings, seed=seed)
        self.until_moving = 0.0  # s
        self.later = _TimedExecutor()

    def set_goal(self, *arguments: Any, **keywords: Any) -> Any:
        began = time.perf_counter()
        outcome = super().set_goal(*arguments, **keywords)
        self.until_moving += time.perf_counter() - began
        return outcome

    def tick(self) -> np.ndarray:
        if self.executor is self.later:
            return super().tick()
        began = time.perf_counter()
        command = super().tick()
        self.until_moving += time.perf_counter() - began
        if self.status == "moving":
            self.executor = self._lookahead.executor = self.later
        return command
