"""A planning scene as YAML: as ``ros2 topic echo`` prints it, or with lists for vectors and names for shapes.

It is checked, and given the form of the message.
"""

import re
from pathlib import Path
from types import SimpleNamespace as Message
from typing import Any

import numpy as np

from apg_ros.arm.obstacle import Obstacle
from apg_ros.arm.robot import BASE_FRAME, WORLD_FRAME, gen3_lite
from apg_ros.errors import InputError
from apg_ros.files.cell.planning_scene import scene_obstacles
from apg_ros.files.cell.solids import KINDS
from apg_ros.files.cell.source import about, as_text, read_bytes
from apg_ros.files.document import LARGEST_FILE, Entry
from apg_ros.files.yaml_loader import MOST_VALUES, load_yaml

SCENE_KEYS = ["name", "robot_state", "robot_model_name", "fixed_frame_transforms", "allowed_collision_matrix"]
SCENE_KEYS += ["link_padding", "link_scale", "object_colors", "is_diff"]
OBJECT_KEYS = ["header", "pose", "type", "operation", "subframe_names", "subframe_poses"]
OBJECT_KEYS += ["primitives", "primitive_poses", "meshes", "mesh_poses", "planes", "plane_poses"]
ADDING = None, 0, 2, "\0", "\2", "add", "ADD", "append", "APPEND"  # a byte is printed as a character


def read_planning_scene(file: Path, pose: np.ndarray) -> list[Obstacle]:
    """Its obstacles, with its frame at the 4 x 4 ``pose`` in ``base_link``."""
    document = _document(file)
    world = document.mapping(["world"], SCENE_KEYS)["world"]
    world.mapping([], ["collision_objects", "octomap"])
    for attached in _items(document.at("robot_state", "attached_collision_objects")):
        attached.refuse("a file cannot put an object in the gripper; remove it, and set cell.tool_size")
    scene = Message(
        world=Message(
            collision_objects=[_object(each) for each in _items(world.at("collision_objects"))],
            octomap=_octomap(world.at("octomap")),
        ),
        robot_state=Message(attached_collision_objects=[]),
    )
    virtual_joints = _items(document.at("robot_state", "multi_dof_joint_state", "transforms"))
    shifts = [[*_vector(each.at("translation")), *_quaternion(each.at("rotation"))[:3]] for each in virtual_joints]

    def locate(frame: str) -> np.ndarray:
        if frame not in ("", WORLD_FRAME):
            raise InputError(f"it is in the frame '{frame}', which a file cannot place; give it in '{BASE_FRAME}'")
        if np.any(shifts) and np.array_equal(pose, np.eye(4)):
            raise InputError("robot_state has the arm away from the origin; give this file a 'position' and an 'rpy'")
        return np.eye(4)

    obstacles, refusals = scene_obstacles(gen3_lite(), scene, locate, pose)
    if refusals:
        document.refuse(refusals[0])
    return obstacles


def _document(file: Path) -> Entry:
    with about(file):
        content = read_bytes(file)
        if len(content) > LARGEST_FILE:
            raise InputError(f"larger than the limit of {LARGEST_FILE / 1e6:g} MB for YAML; export a .scene file")
        text = as_text(content).rstrip().removesuffix("\n---")
        if len(re.findall(r"^world:", text, re.MULTILINE)) > 1:
            raise InputError("it has several messages; keep one, as 'ros2 topic echo --once' does")
    return Entry(file, "", *load_yaml(text, str(file)))


def _items(entry: Entry) -> list[Entry]:
    items = [] if entry.value is None else entry.items(MOST_VALUES)
    if items and items[-1].value == "...":
        entry.refuse("was cut short; print it with 'ros2 topic echo --full-length'")
    return items


def _object(entry: Entry) -> Message:
    keys = entry.mapping(["id"], OBJECT_KEYS)
    if entry.at("operation").value not in ADDING:
        keys["operation"].refuse("this changes an object that is not in the file; save the whole scene")
    lists = {
        key: [read(each) for each in _items(entry.at(key))]
        for key, read in [("primitives", _primitive), ("meshes", _mesh), ("planes", _plane)]
    }
    if not any(lists.values()):
        entry.refuse("has no primitives, meshes or planes")
    for key in "primitive_poses", "mesh_poses", "plane_poses":
        lists[key] = [_pose(each) for each in _items(entry.at(key))]
    return Message(id=keys["id"].text(), header=_header(entry), pose=_pose(entry.at("pose")), **lists)


def _header(parent: Entry) -> Message:
    keys = _fields(parent.at("header"), "frame_id", "stamp", "seq")
    return Message(frame_id=keys["frame_id"].text() if "frame_id" in keys else "")


def _fields(entry: Entry, *names: str) -> dict[str, Entry]:
    """Of a message that may be left out, as may each of them."""
    return {} if entry.value is None else entry.mapping([], names)


def _pose(entry: Entry) -> Message:
    _fields(entry, "position", "orientation")
    x, y, z, w = _quaternion(entry.at("orientation"))
    return Message(position=_point(entry.at("position")), orientation=Message(x=x, y=y, z=z, w=w))


def _point(entry: Entry) -> Message:
    x, y, z = _vector(entry)
    return Message(x=x, y=y, z=z)


def _vector(entry: Entry, axes: str = "xyz") -> list[float]:
    if isinstance(entry.value, list):
        return entry.numbers(len(axes)).tolist()
    keys = _fields(entry, *axes)
    return [keys[axis].number() if axis in keys else 0.0 for axis in axes]


def _quaternion(entry: Entry) -> list[float]:
    """x, y, z, w, which is also the order of a list."""
    if isinstance(entry.value, dict) and entry.value:
        entry.mapping(["w"], list("xyz"))  # left out, it would be 0 in ROS 1, and 1 in ROS 2
    return _vector(entry, "xyzw")


def _primitive(entry: Entry) -> Message:
    keys = entry.mapping(["type", "dimensions"], ["polygon"])
    kind = keys["type"]
    number = KINDS[kind.choice(KINDS)] if isinstance(kind.value, str) else kind.whole_number(0, 255)
    dimensions = [each.number() for each in _items(keys["dimensions"])]
    return Message(type=number, dimensions=dimensions)


def _plane(entry: Entry) -> Message:
    return Message(coef=entry.mapping(["coef"])["coef"].numbers(4).tolist())


def _mesh(entry: Entry) -> Message:
    keys = entry.mapping(["vertices", "triangles"])
    triangles = []
    for triangle in _items(keys["triangles"]):
        indices = triangle.at("vertex_indices") if isinstance(triangle.value, dict) else triangle
        indices.numbers(3)
        triangles.append(Message(vertex_indices=[each.whole_number(0, MOST_VALUES) for each in indices.items(3)]))
    return Message(vertices=[_point(each) for each in _items(keys["vertices"])], triangles=triangles)


def _octomap(entry: Entry) -> Message:
    _fields(entry, "header", "origin", "octomap")
    _fields(entry.at("octomap"), "header", "binary", "id", "resolution", "data")
    data = [each.whole_number(-128, 127) for each in _items(entry.at("octomap", "data"))]
    fields: dict[str, Any] = {}
    if data:
        keys = entry.at("octomap").mapping(["binary", "id", "resolution", "data"], ["header"])
        fields = {"binary": keys["binary"].flag(), "id": keys["id"].text(), "resolution": keys["resolution"].number()}
    return Message(header=_header(entry), origin=_pose(entry.at("origin")), octomap=Message(data=data, **fields))
