"""Builds the MuJoCo model: the URDF's arm on its table, among obstacles."""

import xml.etree.ElementTree as ET
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import mujoco
import numpy as np

from apg_ros.arm.obstacle import Obstacle
from apg_ros.arm.robot import Robot
from apg_ros.arm.rotations import quaternion_from_rotation
from apg_ros.backends.bodies import HELD_BODY, THINNEST, portable
from apg_ros.backends.servo import SAG, STEP
from apg_ros.settings import CellSettings

# The collision spheres stand up to 1 cm proud of the real arm, so a contact only hardens over that depth.
SOFT_SKIN = [0.0001, 0.95, 0.02, 0.7, 6]


def build_model(robot: Robot, obstacles: Sequence[Obstacle], cell: CellSettings) -> mujoco.MjModel:
    """It collides wherever the real arm could. The obstacles that can be carried are mocap bodies, in that order."""
    urdf = ET.fromstring(robot.description)
    ET.SubElement(ET.SubElement(urdf, "mujoco"), "compiler", fusestatic="false", discardvisual="true")
    spec = mujoco.MjSpec.from_string(ET.tostring(urdf, encoding="unicode"))
    spec.option.timestep = STEP
    for joint in spec.joints:
        joint.range += [-SAG, SAG]
    add_table(spec.worldbody, cell)
    if any(cell.tool_size):
        turn = robot.tool[:, :3]
        origin = robot.tool[:, 3]
        spec.body(robot.links[-1]).add_geom(
            name=HELD_BODY,
            type=mujoco.mjtGeom.mjGEOM_BOX,
            size=np.maximum(cell.tool_size, THINNEST) / 2,
            pos=origin + turn @ cell.tool_offset,
            quat=quaternion_from_rotation(turn),
        )
    _add_obstacles(spec, obstacles)
    _exclude_pairs(spec, robot)
    for geom in spec.geoms:
        geom.solimp = SOFT_SKIN
    return spec.compile()


def add_table(body: mujoco.MjsBody, cell: CellSettings) -> None:
    body.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=[2, 2, 1], pos=[0, 0, cell.table_height])


def add_obstacle(body: mujoco.MjsBody, index: int, obstacle: Obstacle) -> None:
    half = obstacle.size / 2
    body.add_geom(
        name=f"obstacle_{index}",
        type=getattr(mujoco.mjtGeom, f"mjGEOM_{obstacle.shape.upper()}"),
        size=half if obstacle.shape == "box" else [half[0], half[2], 0],
        pos=obstacle.position,
        quat=quaternion_from_rotation(obstacle.rotation),
    )


def _add_obstacles(spec: mujoco.MjSpec, obstacles: Sequence[Obstacle]) -> None:
    movable = portable(obstacles)
    scene = spec.worldbody.add_body(name="scene")  # one for all: MuJoCo needs memory for every pair of bodies
    for index, obstacle in enumerate(obstacles):
        if index not in movable:
            add_obstacle(scene, index, obstacle)
    for index in movable:
        obstacle = obstacles[index]
        body = spec.worldbody.add_body(
            mocap=True, pos=obstacle.position, quat=quaternion_from_rotation(obstacle.rotation)
        )
        add_obstacle(body, index, replace(obstacle, position=np.zeros(3), rotation=np.eye(3)))


def _exclude_pairs(spec: mujoco.MjSpec, robot: Robot) -> None:
    for link in robot.links[: robot.links_on_table]:
        spec.add_exclude(bodyname1="world", bodyname2=link)
    numbers = {link: number for number, link in enumerate(robot.links)}
    numbers |= {finger.link: robot.palm for finger in robot.fingers}
    for first, second in combinations(numbers, 2):
        if (numbers[first], numbers[second]) not in robot.self_collision_pairs:
            spec.add_exclude(bodyname1=first, bodyname2=second)
