"""The measured behaviour of the Gen3 Lite's joint servos, for any physics engine to follow."""

from collections import deque
from math import exp

import numpy as np

from apg_ros.arm.robot import Robot
from apg_ros.arm.twist import gravity_load
from apg_ros.settings import SimSettings

STEP = 0.005  # s: one step of physics
SAG = 0.05  # rad from a joint's limit to its hard stop


class Servo:
    """Obeys late, with a gain, losses and a lag, within its limits. A velocity never expires."""

    def __init__(self, robot: Robot, settings: SimSettings) -> None:
        self.settings = settings
        self._robot = robot
        self._most = self._robot.acceleration_limit * STEP
        self._time = 0.0
        self._in_flight: deque[tuple[float, np.ndarray]] = deque()
        self._target = np.zeros(robot.joint_count)
        self._velocity = np.zeros(robot.joint_count)

    def command(self, velocities: np.ndarray, pose: np.ndarray) -> None:
        """rad/s, for an arm that is at ``pose``, rad."""
        settings = self.settings
        limit = self._robot.speed_limit
        lost = settings.droop * np.minimum(np.abs(velocities) / limit, 1)
        if settings.sag:
            lost = lost + settings.sag * gravity_load(self._robot, pose[None])[0]
        speeds = np.maximum(settings.gain * np.abs(velocities) - settings.dead_band, 0) * (1 - lost)
        self._in_flight.append((self._time + settings.delay, np.sign(velocities) * np.minimum(speeds, limit)))

    def step(self) -> np.ndarray:
        """The joint velocities, rad/s, for the next physics step."""
        self._time += STEP
        while self._in_flight and self._in_flight[0][0] < self._time - STEP / 2:
            self._target = self._in_flight.popleft()[1]
        change = self._target - self._velocity
        if self.settings.lag:
            change *= 1 - exp(-STEP / self.settings.lag)
        most = np.where(change * self._velocity < 0, self.settings.braking * self._most, self._most)
        self._velocity = self._velocity + np.minimum(np.maximum(change, -most), most)
        return self._velocity
