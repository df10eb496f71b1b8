"""Keeps a ``Tracker`` supplied: notices that goals come as a stream that moves, and how long a trajectory holds."""

import numpy as np

from apg_ros.perception.track import Track
from apg_ros.reach.nominal import NominalController
from apg_ros.reach.tracker import Tracker, Trajectory
from apg_ros.runtime.inputs import Clock
from apg_ros.tasks.task import Task

LONGEST_INTERVAL = 0.6  # s between two goals of one stream
LONGEST_STEP = 0.05  # m likewise
AT_REST = 0.5  # s without motion after which a goal is an ordinary one again
LONGEST_SILENCE = 2.5  # s for which a trajectory is followed after it came, however long it is


class Tracking:
    def __init__(self, clock: Clock) -> None:
        self.tracker = Tracker(clock)
        self._clock = clock
        self._track = Track()
        self._last_goal: Task | None = None
        self._heard = -np.inf  # when that was
        self._moved = -np.inf  # when a goal was last seen to move
        self._trajectory_ends = -np.inf

    def start(self, driving: NominalController | None = None) -> None:
        """Begin anew. If the policy is ``driving`` alone, it keeps its memory."""
        velocity = self.tracker.goal_velocity
        self.tracker = Tracker(self._clock)
        self.tracker.goal_velocity = velocity
        if driving and driving.actor is None:
            self.tracker.run = driving.run

    def hear_goal(self, task: Task) -> bool:
        """Returns whether it is the last one, a moment later."""
        now = self._clock()
        last = self._last_goal if type(self._last_goal) is type(task) and now - self._heard < LONGEST_INTERVAL else None
        carries_on = last is not None and bool(np.linalg.norm(task.position - last.position) < LONGEST_STEP)
        if not carries_on:
            self._track = Track()
            self._moved = -np.inf
        self.tracker.goal_velocity = self._track.report(now, task.position)
        if self.tracker.goal_velocity.any():
            self._moved = now
        self._last_goal = task
        self._heard = now
        return carries_on

    def hear_trajectory(self, times: np.ndarray, poses: np.ndarray) -> None:
        self.tracker.trajectory = Trajectory(times, poses)
        self._trajectory_ends = min(times[-1], self._clock() + LONGEST_SILENCE)

    def lead_up_from(self, pose: np.ndarray) -> None:
        """A trajectory that only begins later is joined to where the arm is now, rad."""
        now = self._clock()
        trajectory = self.tracker.trajectory
        if trajectory and trajectory.times[0] > now:
            self.tracker.trajectory = Trajectory(np.r_[now, trajectory.times], np.vstack([pose, trajectory.poses]))

    @property
    def goal_moves(self) -> bool:
        return self._clock() - self._moved < AT_REST

    @property
    def trajectory_holds(self) -> bool:
        return self._clock() < self._trajectory_ends
