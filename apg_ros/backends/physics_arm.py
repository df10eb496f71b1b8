"""What the simulators share: a physics engine, stepped behind the servos."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from apg_ros.arm.obstacle import Obstacle
from apg_ros.arm.robot import Robot, gen3_lite
from apg_ros.backends.gripper import SimulatedGripper
from apg_ros.backends.interface import Reading
from apg_ros.backends.servo import STEP, Servo
from apg_ros.errors import ArmError
from apg_ros.settings import CellSettings, SimSettings


class PhysicsArm(ABC):
    """Each joint's motor follows the servo with the torque that it has, so an obstacle really stops the arm."""

    def __init__(
        self, obstacles: Sequence[Obstacle], settings: SimSettings, cell: CellSettings | None, robot: Robot | None
    ) -> None:
        self.robot = robot or gen3_lite()
        self.cell = cell or CellSettings()
        self.gripper = SimulatedGripper(self.robot, obstacles, self.cell)
        self._moved: set[int] = set()  # the obstacles that the gripper has had
        self._servo = Servo(self.robot, settings)
        self._time = 0.0  # s
        self._owed = 0.0  # s that are yet to be simulated
        self._contacts: set[str] = set()

    def reset(self, pose: np.ndarray) -> None:
        self._servo = Servo(self.robot, self._servo.settings)
        self.gripper.reset()
        self._set_fingers(0.0)
        while self._moved:
            index = self._moved.pop()
            self._show(index, self.gripper.obstacles[index], solid=True)
        self._place(pose)
        self._contacts.clear()

    def tune(self, settings: SimSettings) -> None:
        self._servo.settings = settings

    def command(self, velocities: np.ndarray) -> None:
        self._servo.command(velocities, self._joint_state()[0])

    def grip(self, closure: float) -> None:
        if not self.robot.fingers:
            raise ArmError("the arm has no gripper")
        self.gripper.target = closure

    def advance(self, duration: float) -> None:
        began = self._time
        self._owed += duration
        while self._owed > STEP / 2:
            self._owed -= STEP
            self._time += STEP
            self._contacts.update(self._step(self._servo.step()))
        if self.gripper.busy and self._time > began:
            self._advance_gripper(self._time - began)

    def read(self) -> Reading:
        contacts = tuple(sorted(self._contacts))
        self._contacts = set()
        return Reading(self._time, *self._joint_state(), contacts, self.gripper.closure if self.robot.fingers else None)

    def _advance_gripper(self, duration: float) -> None:
        gripper = self.gripper
        before = gripper.carried
        self._contacts.update(gripper.advance(duration, self._joint_state()[0]))
        self._set_fingers(gripper.closure)
        index = before if gripper.carried is None else gripper.carried
        if index is not None:
            self._moved.add(index)
            self._show(index, gripper.obstacles[index], solid=gripper.carried is None)

    @abstractmethod
    def _place(self, pose: np.ndarray) -> None:
        """Put the joints at rest at ``pose``, rad."""

    @abstractmethod
    def _step(self, velocities: np.ndarray) -> set[str]:
        """Drive the joints at ``velocities``, rad/s, for one ``STEP``. Returns what touched what."""

    @abstractmethod
    def _joint_state(self) -> tuple[np.ndarray, np.ndarray]:
        """Fresh arrays of the positions, rad, and velocities, rad/s."""

    @abstractmethod
    def _set_fingers(self, closure: float) -> None:
        """Bring the fingers to ``closure``, from 0, open, to 1, closed."""

    @abstractmethod
    def _show(self, index: int, obstacle: Obstacle, solid: bool) -> None:
        """Move a portable obstacle to where ``obstacle`` is. Unless it is ``solid``, it must collide with nothing."""
