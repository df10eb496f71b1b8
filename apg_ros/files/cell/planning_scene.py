"""Turns a whole ``moveit_msgs/PlanningScene`` into obstacles. It only reads fields, so it needs no MoveIt."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import zip_longest
from typing import Any

import numpy as np

from apg_ros.arm.obstacle import Obstacle, as_parts
from apg_ros.arm.robot import BASE_FRAME, GRIPPER_FRAMES, TOOL_FRAME, Robot
from apg_ros.arm.rotations import pose_matrix
from apg_ros.errors import InputError
from apg_ros.files.cell.mesh import triangle_boxes
from apg_ros.files.cell.mesh_formats import check_count, corners
from apg_ros.files.cell.solids import half_space, moveit_pose, primitive
from apg_ros.perception.octomap import NAME, octomap_boxes

IDENTITY = np.eye(4)


def scene_obstacles(
    robot: Robot, scene: Any, locate: Callable[[str], np.ndarray], offset: np.ndarray = IDENTITY
) -> tuple[list[Obstacle], list[str]]:
    """The obstacles, and a reason for each thing that could not be made into one.

    ``locate`` gives a frame's 4 x 4 pose in ``base_link``, or raises ``InputError``. ``offset`` moves all that stands.
    """

    def origin(header: Any, held: bool = False) -> np.ndarray:
        frame = header.frame_id.lstrip("/")
        if held:
            return _in_tool_frame(robot, frame)
        return offset if frame == BASE_FRAME else offset @ locate(frame)

    obstacles = []
    refusals = []
    things = [(thing, False) for thing in scene.world.collision_objects]
    things += [(attached.object, True) for attached in scene.robot_state.attached_collision_objects]
    for thing, held in things:
        try:
            solids = _solids(thing, origin(thing.header, held) @ _pose(thing.pose), held)
            obstacles += as_parts(thing.id, [replace(solid, held=held) for solid in solids])
        except InputError as error:
            refusals.append(f"{thing.id}: {error}")
    placed_map = scene.world.octomap
    if len(placed_map.octomap.data):
        try:
            obstacles += _octomap(placed_map.octomap, origin(placed_map.header) @ _pose(placed_map.origin))
        except InputError as error:
            refusals.append(f"{NAME}: {error}")
    return obstacles, refusals


def _pose(pose: Any) -> np.ndarray:
    """The 4 x 4 matrix of a message's pose. As in MoveIt, none is the identity."""
    if pose is None:
        return IDENTITY
    point = pose.position
    turn = pose.orientation
    return moveit_pose(np.array([point.x, point.y, point.z]), np.array([turn.x, turn.y, turn.z, turn.w]))


def _in_tool_frame(robot: Robot, link: str) -> np.ndarray:
    if link == TOOL_FRAME:
        return IDENTITY
    if link in GRIPPER_FRAMES:
        return np.linalg.inv(pose_matrix(robot.tool[:, 3], robot.tool[:, :3]))
    raise InputError(f"it is attached to '{link}'; attach it to '{TOOL_FRAME}'")


def _solids(thing: Any, origin: np.ndarray, held: bool) -> Iterator[Obstacle]:
    if held and thing.planes:
        raise InputError("a plane cannot be held")
    for shape, pose in _posed(thing.primitives, thing.primitive_poses, origin):
        yield primitive(shape.type, list(shape.dimensions)).placed(pose)
    for mesh, pose in _posed(thing.meshes, thing.mesh_poses, origin):
        yield from (box.placed(pose) for box in triangle_boxes(_triangles(mesh), held))
    for plane, pose in _posed(thing.planes, thing.plane_poses, origin):
        yield half_space(plane.coef, pose)


def _posed(shapes: Sequence[Any], poses: Sequence[Any], origin: np.ndarray) -> list[tuple[Any, np.ndarray]]:
    if len(poses) > len(shapes):
        raise InputError("it has more poses than shapes")
    return [(shape, origin @ _pose(pose)) for shape, pose in zip_longest(shapes, poses)]


def _triangles(mesh: Any) -> np.ndarray:
    if not len(mesh.vertices):
        raise InputError("it has a mesh with no vertices")
    check_count(len(mesh.triangles))
    vertices = np.array([(vertex.x, vertex.y, vertex.z) for vertex in mesh.vertices])
    return corners(vertices, np.array([triangle.vertex_indices for triangle in mesh.triangles]))


def _octomap(octomap: Any, pose: np.ndarray) -> Sequence[Obstacle]:
    if octomap.id != "OcTree":
        raise InputError(f"it is of the type '{octomap.id}', and only an OcTree can be read")
    data = np.asarray(octomap.data, np.int8).tobytes()
    return _octomap_boxes(data, octomap.binary, octomap.resolution, pose.tobytes())


@lru_cache(maxsize=1)  # a map is asked for more often than it changes, but an old one never comes back
def _octomap_boxes(data: bytes, binary: bool, resolution: float, pose: bytes) -> tuple[Obstacle, ...]:
    return octomap_boxes(data, binary, resolution, np.frombuffer(pose).reshape(4, 4))
