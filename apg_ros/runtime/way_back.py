"""The way back to the start between two reaches of practice. A real arm cannot be teleported."""

from collections.abc import Callable
from concurrent.futures import Future

import numpy as np

from apg_ros.dynamics.response import Q
from apg_ros.errors import ArmError
from apg_ros.reach.nominal import NominalController
from apg_ros.reach.situation import Situation
from apg_ros.runtime.controller import Controller

# Asks for joint waypoints between two poses. No future means that there is no planner, and no waypoints no way.
Planner = Callable[[np.ndarray, np.ndarray], Future[np.ndarray] | None]

PLANNING = 10.0  # s to wait for the planner
SPACING, LEAD = 0.005, 0.08  # rad between two points of the path, and from the arm to the point that it heads for
PULL = 3.0  # 1/s, which makes 0.24 rad/s: slow enough for every joint to take a corner


class PathFollower(NominalController):
    """Follows joint waypoints, slowly, in place of the policy."""

    def __init__(self, waypoints: np.ndarray) -> None:
        super().__init__(None)
        travelled = np.r_[0, np.linalg.norm(np.diff(waypoints, axis=0), axis=1).cumsum()]
        marks = np.append(np.arange(0, travelled[-1], SPACING), travelled[-1])
        self._path = np.column_stack([np.interp(marks, travelled, joint) for joint in waypoints.T])

    def command(self, situation: Situation, response: np.ndarray, states: np.ndarray, ahead: np.ndarray) -> np.ndarray:
        pose = ahead[:, :6]
        while len(self._path) > 1 and np.linalg.norm(self._path[0] - pose) < LEAD:
            self._path = self._path[1:]
        return PULL * (self._path[0] - pose)

    def settled(self, situation: Situation, ahead: np.ndarray) -> bool:
        return bool(np.abs(ahead[0, :6] - self._path[-1]).max() < 0.01)


class WayBack:
    """Takes the planner's path if there is one, and else retraces ``trail``. The guard checks either."""

    def __init__(self, controller: Controller, trail: list[np.ndarray], planner: Planner, now: float) -> None:
        self._controller, self._waypoints, self._began = controller, np.array(trail[::-1]), now
        self._plan = planner(trail[-1], trail[0])
        self._nominal: PathFollower | None = None
        self.arrived = False

    def progress(self) -> tuple[str, str]:
        return (
            ("moving", "going back to the start") if self._controller.nominal else ("waiting", "planning the way back")
        )

    def halt(self) -> None:
        self._controller.stop()

    def steer(self, situation: Situation, state: np.ndarray, now: float) -> None:
        if self._nominal is None:
            if self._plan and not self._plan.done() and now - self._began < PLANNING:
                return
            if self._plan and self._plan.done() and len(self._plan.result()):
                self._waypoints = np.vstack([self._plan.result(), self._waypoints[-1]])
            self._nominal = PathFollower(np.vstack([state[0, Q], self._waypoints]))
        self._controller.engage(self._nominal)

    def ended(self, situation: Situation) -> None:
        self.arrived = self._controller.arrived
        if not self.arrived:
            raise ArmError("the way back to the start is blocked")
