"""Turns a whole ``moveit_msgs/PlanningScene`` into obstacles. It only reads fields, so it needs no MoveIt."""

from collections.abc import Callable, Iterator
from itertools import zip_longest
from typing import Any

import numpy as np

from apg_ros.arm.obstacle import Obstacle, Shape
from apg_ros.arm.robot import BASE_FRAME, GRIPPER_FRAMES, TOOL_FRAME, Robot
from apg_ros.errors import InputError
from apg_ros.ros.frames import rotation, tool_in_gripper, transform, vector

BOX, SPHERE, CYLINDER, CONE = range(1, 5)  # shape_msgs/SolidPrimitive
THINNEST = 0.001  # m: the box around a flat mesh
SLAB = 4.0  # m: the side of the cube behind a plane, which is more than the arm can reach across
SHOULDER = np.array([0.0, 0.0, 0.24, 1.0])  # m in base_link: the side of a plane that the arm is on

Solid = tuple[Shape, np.ndarray, np.ndarray]  # its kind, its full size, and its centre's 4 x 4 pose


def scene_obstacles(robot: Robot, scene: Any, locate: Callable[[str], np.ndarray]) -> tuple[list[Obstacle], list[str]]:
    """The obstacles, and a reason for each thing that could not be made into one.

    ``locate`` gives a frame's 4 x 4 pose in ``base_link``, or raises ``InputError``.
    """
    obstacles = []
    refusals = []
    things = [(thing, False) for thing in scene.world.collision_objects]
    things += [(attached.object, True) for attached in scene.robot_state.attached_collision_objects]
    for thing, held in things:
        try:
            frame = thing.header.frame_id.lstrip("/")
            if held:
                origin = _in_tool_frame(robot, frame)
            elif frame == BASE_FRAME:
                origin = np.eye(4)
            else:
                origin = locate(frame)
            obstacles += [
                Obstacle(thing.id, shape, pose[:3, 3], size, pose[:3, :3], held=held)
                for shape, size, pose in _solids(thing, origin @ _pose(thing.pose), held)
            ]
        except InputError as error:
            refusals.append(f"{thing.id}: {error}")
    if len(scene.world.octomap.octomap.data):
        refusals.append("MoveIt's octomap: it cannot be used; clear it, and add boxes in its place")
    return obstacles, refusals


def _pose(pose: Any) -> np.ndarray:
    """The 4 x 4 matrix of a message's pose. As in MoveIt, none is the identity, and four zeros are no rotation."""
    return np.eye(4) if pose is None else transform(rotation(pose.orientation), vector(pose.position))


def _in_tool_frame(robot: Robot, link: str) -> np.ndarray:
    if link == TOOL_FRAME:
        return np.eye(4)
    if link in GRIPPER_FRAMES:
        return np.linalg.inv(tool_in_gripper(robot))
    raise InputError(f"it is attached to '{link}'; attach it to '{TOOL_FRAME}'")


def _solids(thing: Any, origin: np.ndarray, held: bool) -> Iterator[Solid]:
    if held and thing.planes:
        raise InputError("a plane cannot be held")
    for bound, shapes, poses in (
        (_primitive, thing.primitives, thing.primitive_poses),
        (_mesh, thing.meshes, thing.mesh_poses),
        (_plane, thing.planes, thing.plane_poses),
    ):
        if len(poses) > len(shapes):
            raise InputError("it has more poses than shapes")
        for shape, pose in zip_longest(shapes, poses):
            yield bound(shape, origin @ _pose(pose))


def _primitive(primitive: Any, pose: np.ndarray) -> Solid:
    kind = primitive.type
    dimensions = list(primitive.dimensions)
    if kind == BOX and len(dimensions) == 3:
        return "box", np.array(dimensions), pose
    if kind == SPHERE and dimensions:
        return "sphere", np.full(3, 2 * dimensions[0]), pose
    if kind in (CYLINDER, CONE) and len(dimensions) >= 2:
        height, radius = dimensions[:2]
        return "cylinder", np.array([2 * radius, 2 * radius, height]), pose
    raise InputError(f"a primitive of type {kind} with the dimensions {dimensions} cannot be used; make it a box")


def _mesh(mesh: Any, pose: np.ndarray) -> Solid:
    """The box around it, along its own axes."""
    vertices = np.array([[vertex.x, vertex.y, vertex.z] for vertex in mesh.vertices])
    if not len(vertices):
        raise InputError("it has a mesh with no vertices")
    low = vertices.min(axis=0)
    high = vertices.max(axis=0)
    centre = transform(np.eye(3), (low + high) / 2)
    return "box", np.maximum(high - low, THINNEST), pose @ centre


def _plane(plane: Any, pose: np.ndarray) -> Solid:
    """A cube with one face on the plane, on the far side from the arm."""
    equation = np.array(plane.coef) @ np.linalg.inv(pose)  # in base_link
    if not np.isfinite(equation).all() or not equation[:3].any():
        raise InputError(f"it has a plane with the coefficients {list(plane.coef)}")
    equation /= np.copysign(np.linalg.norm(equation[:3]), equation @ SHOULDER)
    normal = equation[:3]
    cube = np.eye(4)
    across = np.linalg.svd(normal[None])[2][1]
    cube[:3] = np.column_stack([across, np.cross(normal, across), normal, -(equation[3] + SLAB / 2) * normal])
    return "box", np.full(3, SLAB), cube
