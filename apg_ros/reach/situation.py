"""All that is known about one reach, apart from where the arm starts."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from apg_ros.arm.geometry import ACCELERATION, World, tool_position
from apg_ros.arm.guard import guard
from apg_ros.arm.obstacle import Obstacle
from apg_ros.arm.world import build_world
from apg_ros.files.policy import Goal, Policy
from apg_ros.settings import Settings


@dataclass(frozen=True, eq=False)
class Situation:
    policy: Policy
    goal: Goal
    obstacles: tuple[Obstacle, ...]
    settings: Settings

    @cached_property
    def world(self) -> World:
        return build_world(self.obstacles, self.settings.reach.speed_scale)

    def guard(self, suspects: np.ndarray, states: np.ndarray, wishes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Safe commands, and the guard's verdicts."""
        return guard(self.world, suspects, self.settings.guard.margin, self.settings.guard.reaction, states, wishes)

    def distance(self, poses: np.ndarray) -> np.ndarray:
        """From the tool to the goal at each pose, m."""
        error = tool_position(self.world, np.ascontiguousarray(poses))[0] - self.goal.position
        return np.sqrt((error * error).sum(axis=1))

    def braking_time(self, velocities: np.ndarray) -> np.ndarray:
        """How long each joint takes to stop, s."""
        return np.abs(velocities) / self.world.limits[ACCELERATION]

    def settled(self, ahead: np.ndarray) -> np.ndarray:
        """Which arms, given as ``anticipate`` does, are at the goal and would stay there if they braked."""
        poses, velocities = ahead[:, :6], ahead[:, 6:12]
        stops = poses + velocities * (self.settings.guard.reaction + self.braking_time(velocities) / 2)
        near = self.distance(np.concatenate([poses, stops])) < self.settings.reach.tolerance
        return near[: len(poses)] & near[len(poses) :]
