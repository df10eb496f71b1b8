"""The embedded simulator: the arm and its obstacles in MuJoCo."""

from collections.abc import Sequence

import mujoco
import numpy as np

from apg_ros.arm.obstacle import Obstacle
from apg_ros.arm.robot import Robot
from apg_ros.arm.rotations import quaternion_from_rotation
from apg_ros.backends.bodies import PARKED, body_names
from apg_ros.backends.mujoco_model import build_model
from apg_ros.backends.physics_arm import PhysicsArm
from apg_ros.backends.servo import STEP
from apg_ros.settings import CellSettings, SimSettings


class MujocoArm(PhysicsArm):
    def __init__(
        self,
        obstacles: Sequence[Obstacle],
        settings: SimSettings,
        cell: CellSettings | None = None,
        robot: Robot | None = None,
    ) -> None:
        super().__init__(obstacles, settings, cell, robot)
        self.model = build_model(self.robot, obstacles, self.cell)
        self.data = mujoco.MjData(self.model)
        names = body_names(self.robot, obstacles, "world")
        self._geom_names = [
            names.get(self.model.geom(geom).name) or names[self.model.body(body).name]
            for geom, body in enumerate(self.model.geom_bodyid)
        ]
        self._effort = self.robot.effort_limit
        self._torque = np.zeros(self.robot.joint_count)

    def close(self) -> None:
        """There is nothing to release."""

    def _place(self, pose: np.ndarray) -> None:
        self.data.qpos[:] = pose
        self.data.qvel[:] = 0

    def _step(self, velocities: np.ndarray) -> set[str]:
        model = self.model
        data = self.data
        torque = self._torque
        mujoco.mj_step1(model, data)
        mujoco.mj_mulM(model, data, torque, (velocities - data.qvel) / STEP)
        data.qfrc_applied = np.minimum(np.maximum(torque, -self._effort), self._effort) + data.qfrc_bias
        touching = data.contact.geom.tolist() if data.ncon else []
        mujoco.mj_step2(model, data)
        return {" and ".join(self._geom_names[geom] for geom in pair) for pair in touching}

    def _joint_state(self) -> tuple[np.ndarray, np.ndarray]:
        return self.data.qpos.copy(), self.data.qvel.copy()

    def _set_fingers(self, closure: float) -> None:
        for finger in self.robot.fingers:
            self.model.body(finger.link).quat = quaternion_from_rotation(finger.placement(closure)[:, :3])

    def _show(self, index: int, obstacle: Obstacle, solid: bool) -> None:
        mocap = self.gripper.portable.index(index)
        self.data.mocap_pos[mocap] = obstacle.position if solid else PARKED
        self.data.mocap_quat[mocap] = quaternion_from_rotation(obstacle.rotation)
