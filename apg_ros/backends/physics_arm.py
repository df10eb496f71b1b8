"""What the simulators share: a physics engine, stepped behind the servos."""

from abc import ABC, abstractmethod

import numpy as np

from apg_ros.arm.robot import Robot, gen3_lite
from apg_ros.backends.interface import Reading
from apg_ros.backends.servo import STEP, Servo
from apg_ros.settings import SimSettings


class PhysicsArm(ABC):
    """Each joint's motor follows the servo with the torque that it has, so an obstacle really stops the arm."""

    def __init__(self, robot: Robot | None, settings: SimSettings) -> None:
        self.robot = robot or gen3_lite()
        self._servo = Servo(self.robot, settings)
        self._time = 0.0  # s
        self._owed = 0.0  # s that are yet to be simulated
        self._contacts: set[str] = set()

    def reset(self, pose: np.ndarray) -> None:
        self._servo = Servo(self.robot, self._servo.settings)
        self._place(pose)
        self._contacts.clear()

    def tune(self, settings: SimSettings) -> None:
        self._servo.settings = settings

    def command(self, velocities: np.ndarray) -> None:
        self._servo.command(velocities)

    def advance(self, duration: float) -> None:
        self._owed += duration
        while self._owed > STEP / 2:
            self._owed -= STEP
            self._time += STEP
            self._contacts.update(self._step(self._servo.step()))

    def read(self) -> Reading:
        contacts = tuple(sorted(self._contacts))
        self._contacts = set()
        return Reading(self._time, *self._joint_state(), contacts)

    @abstractmethod
    def _place(self, pose: np.ndarray) -> None:
        """Put the joints at rest at ``pose``, rad."""

    @abstractmethod
    def _step(self, velocities: np.ndarray) -> set[str]:
        """Drive the joints at ``velocities``, rad/s, for one ``STEP``. Returns what touched what."""

    @abstractmethod
    def _joint_state(self) -> tuple[np.ndarray, np.ndarray]:
        """Fresh arrays of the positions, rad, and velocities, rad/s."""
