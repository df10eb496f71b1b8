"""The arm and its obstacles in Gazebo. The server runs in this process, and steps only when it is told to."""

import os
import secrets
import signal
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType
from typing import Any

import numpy as np

from apg_ros.arm.obstacle import Obstacle
from apg_ros.arm.robot import Robot
from apg_ros.backends.bodies import body_names
from apg_ros.backends.gazebo_contacts import ContactListener
from apg_ros.backends.gazebo_world import ARM_MODEL, TABLE_LINK, write_world
from apg_ros.backends.physics_arm import PhysicsArm
from apg_ros.errors import ArmError
from apg_ros.settings import CellSettings, SimSettings


class GazeboArm(PhysicsArm):
    def __init__(
        self,
        gazebo: ModuleType,
        obstacles: Sequence[Obstacle],
        settings: SimSettings,
        cell: CellSettings | None,
        robot: Robot | None,
    ) -> None:
        """``gazebo`` is the module ``gz.sim``, under whichever name it is installed."""
        os.environ.setdefault("GZ_IP", "127.0.0.1")
        super().__init__(robot, settings)
        self._gazebo = gazebo
        self._velocities = np.zeros(self.robot.joint_count)
        self._joints: list[Any] = []
        self._state: list[tuple[list[float] | None, list[float] | None]] = []  # each joint's position and velocity
        self._destination: np.ndarray | None = None
        world = f"apg_{secrets.token_hex(4)}"  # so that two simulations on one host do not hear each other
        with TemporaryDirectory() as folder, _own_signals():
            self._fixture = gazebo.TestFixture(
                str(write_world(Path(folder), world, self.robot, obstacles, cell or CellSettings()))
            )
        self._fixture.on_pre_update(self._actuate)
        self._fixture.on_update(self._measure)
        self._fixture.finalize()
        self._listener = ContactListener(str(gazebo.__file__), world, body_names(self.robot, obstacles, TABLE_LINK))
        try:
            self._step(np.zeros(self.robot.joint_count))
        except ArmError:
            self.close()
            raise

    def close(self) -> None:
        self._listener.close()
        with _own_signals():
            self._fixture = None

    def _place(self, pose: np.ndarray) -> None:
        self._destination = pose
        self._step(np.zeros(self.robot.joint_count))

    def _joint_state(self) -> tuple[np.ndarray, np.ndarray]:
        position, velocity = np.array(self._state)[:, :, 0].T.copy()
        return position, velocity

    def _step(self, velocities: np.ndarray) -> set[str]:
        # One at a time: a window's pause button would hold a longer run, and this process with it, for ever.
        self._state = []
        self._velocities = velocities
        self._fixture.server().run(True, 1, False)  # which returns True whatever has gone wrong
        if not self._state:
            raise ArmError("Gazebo has stopped: it was interrupted, or its own message is above")
        if not all(position for position, _ in self._state):
            raise ArmError("Gazebo's physics did not load; its own message is above. With conda, get 'sqlite>=3.45'")
        return self._listener.next_step()

    def _actuate(self, _: Any, entities: Any) -> None:
        if not self._joints:
            model = self._gazebo.World(self._gazebo.world_entity(entities)).model_by_name(entities, ARM_MODEL)
            for name in self.robot.joints:
                self._joints.append(self._gazebo.Joint(self._gazebo.Model(model).joint_by_name(entities, name)))
                self._joints[-1].enable_position_check(entities, True)
                self._joints[-1].enable_velocity_check(entities, True)
        pose = self._destination
        self._destination = None
        if pose is None:
            for joint, velocity in zip(self._joints, self._velocities.tolist(), strict=True):
                joint.set_velocity(entities, [velocity])
        else:
            for joint, position in zip(self._joints, pose.tolist(), strict=True):
                joint.reset_position(entities, [position])
                joint.reset_velocity(entities, [0.0])

    def _measure(self, _: Any, entities: Any) -> None:
        self._state = [(joint.position(entities), joint.velocity(entities)) for joint in self._joints]


@contextmanager
def _own_signals() -> Iterator[None]:
    """Take back Ctrl-C and SIGTERM from a Gazebo server, which would swallow them."""
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
