"""Tells a publisher that goes on repeating a goal from a new request."""

import numpy as np

from apg_ros.tasks.task import Task

REPEAT = 1.5  # s: the same goal again this soon is a publisher repeating itself
SLOWEST_STREAM = 3.0  # s between two goals that come while the arm is on its way
STREAM_STEP = 0.02  # m between two goals of one stream, such as a detector's


class GoalStream:
    def __init__(self) -> None:
        self._last: Task | None = None
        self._heard = -np.inf
        self._pause = REPEAT  # s of silence that end the stream

    def continues(self, task: Task, now: float, under_way: bool) -> bool:
        """Take in a goal, and say whether it carries on from the last."""
        near = self._last is not None and task.same_as(self._last, STREAM_STEP)
        interval = now - self._heard
        self._last = task
        self._heard = now
        if near and under_way and interval < SLOWEST_STREAM:
            self._pause = max(REPEAT, 1.5 * interval)
        if near and interval < self._pause:
            return True
        self._pause = REPEAT
        return False
