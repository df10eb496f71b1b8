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
from apg_ros.arm.rotations import quaternion_from_rotation
from apg_ros.backends.bodies import PARKED, body_names
from apg_ros.backends.gazebo_contacts import ContactListener
from apg_ros.backends.gazebo_world import ARM_MODEL, TABLE_LINK, portable_model, write_world
from apg_ros.backends.physics_arm import PhysicsArm
from apg_ros.backends.servo import STEP
from apg_ros.errors import ArmError
from apg_ros.settings import CellSettings, SimSettings


class GazeboArm(PhysicsArm):
    def __init__(
        self,
        gazebo: ModuleType,
        math: ModuleType,
        obstacles: Sequence[Obstacle],
        settings: SimSettings,
        cell: CellSettings | None,
        robot: Robot | None,
    ) -> None:
        """``gazebo`` and ``math`` are the modules ``gz.sim`` and ``gz.math``, under whichever names they have."""
        os.environ.setdefault("GZ_IP", "127.0.0.1")
        super().__init__(obstacles, settings, cell, robot)
        self._gazebo = gazebo
        self._velocities = np.zeros(self.robot.joint_count)
        self._math = math
        self._closure = 0.0
        self._moves: dict[str, Any] = {}  # the pose that each model is to be put at, by its name
        self._joints: list[Any] = []  # the arm's, and then the fingers'
        self._state: list[tuple[list[float] | None, list[float] | None]] = []  # each joint's position and velocity
        self._destination: np.ndarray | None = None
        world = f"apg_{secrets.token_hex(4)}"  # so that two simulations on one host do not hear each other
        with TemporaryDirectory() as folder, _own_signals():
            self._fixture = gazebo.TestFixture(str(write_world(Path(folder), world, self.robot, obstacles, self.cell)))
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
        position, velocity = np.array(self._state)[: self.robot.joint_count, :, 0].T.copy()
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

    def _set_fingers(self, closure: float) -> None:
        self._closure = closure

    def _show(self, index: int, obstacle: Obstacle, solid: bool) -> None:
        turn = quaternion_from_rotation(obstacle.rotation)
        self._moves[portable_model(index, solid)] = self._math.Pose3d(*obstacle.position, *turn)
        self._moves[portable_model(index, not solid)] = self._math.Pose3d(*PARKED, *turn)

    def _actuate(self, _: Any, entities: Any) -> None:
        if not self._joints:
            arm = self._model(entities, ARM_MODEL)
            for name in *self.robot.joints, *(finger.joint for finger in self.robot.fingers):
                self._joints.append(self._gazebo.Joint(arm.joint_by_name(entities, name)))
                self._joints[-1].enable_position_check(entities, True)
                self._joints[-1].enable_velocity_check(entities, True)
        while self._moves:
            name, place = self._moves.popitem()
            self._model(entities, name).set_world_pose_cmd(entities, place)
        fingers = [self._closure * finger.turn for finger in self.robot.fingers]
        pose = self._destination
        self._destination = None
        if pose is None:
            angles = [(joint.position(entities) or [0.0])[0] for joint in self._joints[self.robot.joint_count :]]
            turning = [(wanted - angle) / STEP for wanted, angle in zip(fingers, angles, strict=True)]
            for joint, velocity in zip(self._joints, self._velocities.tolist() + turning, strict=True):
                joint.set_velocity(entities, [velocity])
        else:
            for joint, position in zip(self._joints, pose.tolist() + fingers, strict=True):
                joint.reset_position(entities, [position])
                joint.reset_velocity(entities, [0.0])

    def _model(self, entities: Any, name: str) -> Any:
        gazebo = self._gazebo
        return gazebo.Model(gazebo.World(gazebo.world_entity(entities)).model_by_name(entities, name))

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
