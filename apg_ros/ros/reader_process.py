"""The process that reads obstacles. Only it imports the reader, whose SciPy would delay the adapter's start."""

import os
from concurrent.futures import Future
from functools import cache
from typing import TYPE_CHECKING, Any

from apg_ros.arm.robot import Robot
from apg_ros.ros.frames import Frames, has_tf2
from apg_ros.ros.obstacle_batch import Batch, Snapshot
from apg_ros.runtime.worker import Worker

if TYPE_CHECKING:
    from apg_ros.ros.obstacle_reader import ObstacleReader


class ReaderProcess(Worker):
    def __init__(self, robot: Robot) -> None:
        super().__init__(_prepare, robot)
        self._robot = robot

    def read(self, batch: Batch) -> Future[Snapshot]:
        return self.submit(_read, self._robot, batch)


def _prepare(robot: Robot) -> None:
    """Load the kernels, so that the first cloud or mesh is not late."""
    from apg_ros.perception.mesh import cover
    from apg_ros.perception.warm_up import warm_up

    os.nice(3)  # the control tick comes first, and learning last
    warm_up(robot)
    cover.warm_up()
    _reader(robot)


def _read(robot: Robot, batch: Batch) -> Snapshot:
    return _reader(robot).read(batch)


@cache
def _reader(robot: Robot) -> "ObstacleReader":
    from apg_ros.ros.obstacle_reader import ObstacleReader

    buffer: Any = None
    if has_tf2():
        from tf2_ros import Buffer

        buffer = Buffer()
    return ObstacleReader(Frames(robot, buffer))
