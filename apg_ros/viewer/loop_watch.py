"""What is worth showing of a control loop, beyond its status. The simulation and the nodes' telemetry both read it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from apg_ros.arm.kinematics import tool_position
from apg_ros.arm.obstacle import Obstacle
from apg_ros.runtime.loop import ControlLoop
from apg_ros.tasks.task import Task

GOAL_MOVED = 0.005  # m


class LoopWatch:
    """Each ``update_`` method returns whether there is news."""

    def __init__(self, loop: ControlLoop) -> None:
        self._loop = loop
        self.task: Task | None = None  # that the paths lead to
        self.policy_path = self.adapted_path = np.empty((0, 3))  # of the tool, m; the same if the policy drives alone
        self.handled: tuple[Obstacle, ...] = ()  # what the arm holds or has put down
        self._choice = loop.choice
        self._forecast_of: tuple[Any, ...] = ()

    def update_paths(self) -> bool:
        """A forecast that only confirms the last is passed over, so that the paths stay in view from their start."""
        loop = self._loop
        situation = loop.situation
        choice = loop.choice
        if situation is None:
            return False
        if choice and choice is not self._choice:
            self._choice = choice
            subject = loop.request, situation.obstacles, situation.settings, choice.place, choice.arrives
            if subject != self._forecast_of or situation.task.endless:
                self._forecast_of = subject
                self.task = situation.task
                self.policy_path = tool_position(situation.world, choice.policy_path.copy())[0]
                self.adapted_path = tool_position(situation.world, choice.path.copy())[0]
                return True
        if self.task and situation.task.same_as(self.task, GOAL_MOVED):
            return False
        self._forecast_of = ()
        self.task = situation.task
        self.policy_path = self.adapted_path = np.tile(situation.task.position, (2, 1))  # no forecast has come yet
        return True

    def update_handled(self) -> bool:
        """The source of the obstacles may not know that the arm has moved one."""
        loop = self._loop
        before = self.handled
        if loop.situation is None:
            self.handled = tuple(each for each in before if not each.held or loop.hand.payload.held)
        elif loop.situation.obstacles is loop.inputs.obstacles:
            self.handled = ()
        else:
            reported = set(loop.inputs.obstacles)
            moved = (each for each in loop.situation.obstacles if each not in reported)
            self.handled = tuple(each for each in moved if each.held or not each.seen)
        return self.handled != before


def with_handled(reported: Sequence[Obstacle], handled: Sequence[Obstacle]) -> tuple[Obstacle, ...]:
    """``reported``, with each object that the arm has moved where it now is."""
    names = {each.name for each in handled}
    return *(each for each in reported if each.name not in names), *handled
