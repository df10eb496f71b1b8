"""The embedded simulator: the arm and its obstacles in MuJoCo."""

import xml.etree.ElementTree as ET
from collections.abc import Sequence

import mujoco
import numpy as np

from apg_ros.arm.obstacle import Obstacle
from apg_ros.arm.robot import Robot
from apg_ros.arm.rotations import quaternion_from_rotation
from apg_ros.backends.bodies import HELD_BODY, THINNEST, body_names
from apg_ros.backends.physics_arm import PhysicsArm
from apg_ros.backends.servo import SAG, STEP
from apg_ros.settings import CellSettings, SimSettings

# The collision spheres stand up to 1 cm proud of the real arm, so a contact only hardens over that depth.
SOFT_SKIN = [0.0001, 0.95, 0.02, 0.7, 6]


class MujocoArm(PhysicsArm):
    def __init__(
        self,
        obstacles: Sequence[Obstacle],
        settings: SimSettings,
        cell: CellSettings | None = None,
        robot: Robot | None = None,
    ) -> None:
        super().__init__(robot, settings)
        self.model = build_model(self.robot, obstacles, cell or CellSettings())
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


def build_model(robot: Robot, obstacles: Sequence[Obstacle], cell: CellSettings) -> mujoco.MjModel:
    """The URDF on its table among ``obstacles``, with what it holds, colliding wherever the real arm could."""
    urdf = ET.fromstring(robot.description)
    links = robot.links
    ET.SubElement(ET.SubElement(urdf, "mujoco"), "compiler", fusestatic="false", discardvisual="true")
    spec = mujoco.MjSpec.from_string(ET.tostring(urdf, encoding="unicode"))
    spec.option.timestep = STEP
    for joint in spec.joints:
        joint.range += [-SAG, SAG]
    spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=[2, 2, 1], pos=[0, 0, cell.table_height])
    if any(cell.tool_size):
        turn = robot.tool[:, :3]
        origin = robot.tool[:, 3]
        spec.body(links[-1]).add_geom(
            name=HELD_BODY,
            type=mujoco.mjtGeom.mjGEOM_BOX,
            size=np.maximum(cell.tool_size, THINNEST) / 2,
            pos=origin + turn @ cell.tool_offset,
            quat=quaternion_from_rotation(turn),
        )
    scene = spec.worldbody.add_body(name="scene")  # one for all: MuJoCo needs memory for every pair of bodies
    for index, obstacle in enumerate(obstacles):
        quaternion = np.zeros(4)
        half = obstacle.size / 2
        mujoco.mju_mat2Quat(quaternion, obstacle.rotation.ravel())
        shape = getattr(mujoco.mjtGeom, f"mjGEOM_{obstacle.shape.upper()}")
        size = half if obstacle.shape == "box" else [half[0], half[2], 0]
        scene.add_geom(name=f"obstacle_{index}", type=shape, size=size, pos=obstacle.position, quat=quaternion)
    for second, link in enumerate(links):
        if second < robot.links_on_table:
            spec.add_exclude(bodyname1="world", bodyname2=link)
        for first in range(second):
            if (first, second) not in robot.self_collision_pairs:
                spec.add_exclude(bodyname1=links[first], bodyname2=link)
    for geom in spec.geoms:
        geom.solimp = SOFT_SKIN
    return spec.compile()
