"""The way back to the start between two reaches of practice. A real arm cannot be teleported."""

from collections.abc import Callable
from concurrent.futures import Future

import numpy as np

from apg_ros.dynamics.macro_step import state_parts
from apg_ros.reach.nominal import NominalController
from apg_ros.reach.situation import Situation

# Asks for joint waypoints between two poses. No future means that there is no planner, and no waypoints no way.
Planner = Callable[[np.ndarray, np.ndarray], Future[np.ndarray] | None]

PLANNING = 10.0  # s to wait for the planner
SPACING = 0.005  # rad between two points of the path
LEAD = 0.08  # rad from the arm to the point that it heads for
PULL = 3.0  # 1/s, which makes 0.24 rad/s: slow enough for every joint to take a corner


class PathFollower(NominalController):
    """Follows joint waypoints, slowly, in place of the policy."""

    def __init__(self, waypoints: np.ndarray) -> None:
        super().__init__(None)
        travelled = np.r_[0, np.linalg.norm(np.diff(waypoints, axis=0), axis=1).cumsum()]
        marks = np.append(np.arange(0, travelled[-1], SPACING), travelled[-1])
        self._path = np.column_stack([np.interp(marks, travelled, joint) for joint in waypoints.T])

    def command(self, situation: Situation, response: np.ndarray, states: np.ndarray, ahead: np.ndarray) -> np.ndarray:
        pose = state_parts(ahead)[0]
        while len(self._path) > 1 and np.linalg.norm(self._path[0] - pose) < LEAD:
            self._path = self._path[1:]
        return PULL * (self._path[0] - pose)

    def settled(self, situation: Situation, ahead: np.ndarray) -> bool:
        return bool(np.abs(state_parts(ahead)[0] - self._path[-1]).max() < 0.01)


class Practice:
    """Counts the rounds that were asked for, and finds each one's way back."""

    def __init__(self, planner: Planner) -> None:
        self._planner = planner
        self.rounds = 0  # still to do
        self.asked = -np.inf  # when
        self.follower: PathFollower | None = None

    def plan(self, poses: list[np.ndarray], now: float) -> None:
        """Begin to look for a way back along a reach that went through ``poses``."""
        self._retraced = np.array(poses[::-1])
        self._plan = self._planner(poses[-1], poses[0])
        self._planned = now
        self.follower = None

    def ready(self, pose: np.ndarray, now: float) -> bool:
        """Whether ``follower`` is set: along the planner's path if there is one, and else along the reach's own."""
        answered = self._plan is not None and self._plan.done()
        if self._plan and not answered and now - self._planned < PLANNING:
            return False
        planned = self._plan.result() if self._plan and answered else ()
        waypoints = np.vstack([planned, self._retraced[-1]]) if len(planned) else self._retraced
        self.follower = PathFollower(np.vstack([pose, waypoints]))
        return True
