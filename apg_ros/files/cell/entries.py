"""The entries of a scene that name a file: an obstacle with ``shape: mesh``, and those of ``obstacles_from``."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from apg_ros.arm.obstacle import FARTHEST_OBSTACLE, Obstacle, as_parts
from apg_ros.arm.rotations import pose_matrix, rotation_from_rpy
from apg_ros.errors import InputError
from apg_ros.files.cell.mesh import file_boxes
from apg_ros.files.cell.mesh_formats import READERS
from apg_ros.files.cell.planning_scene_yaml import read_planning_scene
from apg_ros.files.cell.scene_text import read_scene_text
from apg_ros.files.cell.source import about, find, remembered, version
from apg_ros.files.cell.urdf import read_urdf
from apg_ros.files.document import Entry

SCENE_READERS = {".scene": read_scene_text, ".yaml": read_planning_scene, ".yml": read_planning_scene}
URDF_SUFFIXES = ".urdf", ".xacro", ".xml"
UPRIGHT = {"x": (0, -np.pi / 2, 0), "y": (np.pi / 2, 0, 0), "z": (0, 0, 0)}  # the rpy that makes that axis z


def parse_mesh(entry: Entry, default_name: str) -> list[Obstacle]:
    keys = entry.mapping(["shape", "file"], ["name", "position", "rpy", "scale", "up"])
    scale = _scale(keys["scale"]) if "scale" in keys else np.ones(3)
    upright = rotation_from_rpy(UPRIGHT[keys["up"].choice(UPRIGHT) if "up" in keys else "z"])
    pose = _pose(keys) @ pose_matrix(np.zeros(3), upright)
    file = _file(keys["file"])
    with _at(keys["file"]):
        boxes = file_boxes(file, scale, ask_which_is_up="up" not in keys)
    return as_parts(keys["name"].text() if "name" in keys else default_name, [box.placed(pose) for box in boxes])


def parse_cell(entry: Entry) -> Sequence[Obstacle]:
    """The obstacles in a file, given by its path, or as a mapping that may also say where its frame is."""
    keys = entry.mapping(["file"], ["position", "rpy"]) if isinstance(entry.value, dict) else {"file": entry}
    pose = _pose(keys)
    file = _file(keys["file"])
    with _at(keys["file"]):
        obstacles = _read_cell(file, pose)
        if not obstacles:
            raise InputError(f"{file}: it has no obstacles; is it the right file?")
        for obstacle in obstacles:
            if (length := max(*obstacle.size, *np.abs(obstacle.position))) > FARTHEST_OBSTACLE:
                raise InputError(
                    f"{file}: {obstacle.whole}: lengths must be in metres, at most {FARTHEST_OBSTACLE:g}, "
                    f"not {length:g} (this looks like millimetres)"
                )
    return obstacles


def _read_cell(file: Path, pose: np.ndarray) -> Sequence[Obstacle]:
    suffix = file.suffix.lower()
    if suffix in URDF_SUFFIXES:
        return read_urdf(file, pose)  # it is short, and its meshes may change without it
    with about(file):
        if suffix in READERS:
            raise InputError("it is a mesh; give it among the obstacles, with 'shape: mesh'")
        if suffix not in SCENE_READERS:
            raise InputError("it must be a MoveIt .scene, a planning scene as .yaml, or a .urdf")
        key = version(file), pose.tobytes()
    return remembered(key, lambda: SCENE_READERS[suffix](file, pose))


@contextmanager
def _at(entry: Entry) -> Iterator[None]:
    """Have any ``InputError`` say that ``entry`` led to it."""
    try:
        yield
    except InputError as error:
        entry.refuse(str(error))


def _file(entry: Entry) -> Path:
    address = entry.text()
    with _at(entry):
        return find(address, entry.file.parent)


def _pose(keys: dict[str, Entry]) -> np.ndarray:
    position = keys["position"].lengths(FARTHEST_OBSTACLE) if "position" in keys else np.zeros(3)
    return pose_matrix(position, rotation_from_rpy(keys["rpy"].angles(3) if "rpy" in keys else np.zeros(3)))


def _scale(entry: Entry) -> np.ndarray:
    scale = entry.numbers(3) if isinstance(entry.value, list) else np.full(3, entry.number())
    if scale.min() <= 0:
        entry.expected("positive")
    return scale
