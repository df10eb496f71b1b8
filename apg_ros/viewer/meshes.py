"""Triangle meshes of the URDF's visuals and of obstacles. Importing trimesh would double the time of ``apg adapt``."""

import xml.etree.ElementTree as ET
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import numpy as np

from apg_ros.arm.obstacle import Obstacle
from apg_ros.arm.robot import Robot
from apg_ros.arm.rotations import rotation_from_rpy

SEGMENTS = 24  # around a round thing
SHELL_ROUNDING = 0.008  # m, of the edges of the arm's cylinders
EDGE_ROUNDING = 0.001  # m, of an obstacle's


class Mesh(NamedTuple):
    vertices: np.ndarray  # (vertices, 3) m
    faces: np.ndarray  # (triangles, 3), anticlockwise from outside

    def placed(self, rotation: np.ndarray, position: np.ndarray) -> "Mesh":
        return Mesh(self.vertices @ rotation.T + position, self.faces)


class Part(NamedTuple):
    """One visual of the URDF. It is convex."""

    link: str
    colour: str
    mesh: Mesh  # in the link's frame


@cache
def parts_of(robot: Robot) -> tuple[Part, ...]:
    urdf = ET.fromstring(robot.description)
    colours = {material.attrib["name"]: _colour(material) for material in urdf.findall("material")}
    return tuple(
        Part(link.attrib["name"], colours[visual.findall("material")[0].attrib["name"]], _visual_mesh(visual))
        for link in urdf.findall("link")
        for visual in link.findall("visual")
    )


def obstacle_mesh(obstacle: Obstacle) -> Mesh:
    """In the frame that the obstacle is given in."""
    radius = obstacle.size[0] / 2
    if obstacle.shape == "box":
        mesh = _box(obstacle.size)
    else:
        mesh = _cylinder(radius, obstacle.size[2], radius if obstacle.shape == "sphere" else EDGE_ROUNDING)
    return mesh.placed(obstacle.rotation, obstacle.position)


def merged(meshes: Iterable[Mesh]) -> Mesh:
    vertices, faces = zip(*meshes, strict=True)
    firsts = np.cumsum([0, *map(len, vertices[:-1])])
    return Mesh(np.vstack(vertices), np.vstack([each + first for each, first in zip(faces, firsts, strict=True)]))


def _colour(material: ET.Element) -> str:
    return "#" + bytes(round(255 * share) for share in _numbers(material, "color", "rgba")[:3]).hex()


def _visual_mesh(visual: ET.Element) -> Mesh:
    if visual.find("geometry/box") is not None:
        mesh = _box(_numbers(visual, "geometry/box", "size"))
    else:
        (radius,) = _numbers(visual, "geometry/cylinder", "radius")
        (length,) = _numbers(visual, "geometry/cylinder", "length")
        mesh = _cylinder(radius, length, min(SHELL_ROUNDING, length / 5))
    return mesh.placed(rotation_from_rpy(_numbers(visual, "origin", "rpy")), _numbers(visual, "origin", "xyz"))


def _numbers(parent: ET.Element, path: str, attribute: str) -> np.ndarray:
    return np.array(parent.findall(path)[0].attrib[attribute].split(), float)


def _box(size: np.ndarray) -> Mesh:
    """Each side has vertices of its own, so that it is shaded flat."""
    top = np.array([[-1, -1, 1], [1, -1, 1], [1, 1, 1], [-1, 1, 1]]) / 2
    sides = [np.roll(side, turn, axis=1) for side in (top, -top[::-1]) for turn in range(3)]
    faces = 4 * np.arange(6)[:, None, None] + [[0, 1, 2], [0, 2, 3]]
    return Mesh(np.vstack(sides) * size, faces.reshape(-1, 3))


def _cylinder(radius: float, length: float, rounding: float) -> Mesh:
    """About the z axis, with rounded edges. Rounded by all of its radius and half its length, it is a sphere."""
    rounding = min(rounding, radius, length / 2)
    arc = np.linspace(0, np.pi / 2, 7 if rounding == radius else 4)
    radii = np.r_[radius - rounding + rounding * np.cos(arc), 0]
    heights = np.r_[length / 2 - rounding + rounding * np.sin(arc), length / 2]
    radii = np.r_[radii[::-1], radii]
    heights = np.r_[-heights[::-1], heights]

    angles = np.linspace(0, 2 * np.pi, SEGMENTS, endpoint=False)
    rings = np.broadcast_arrays(np.outer(radii, np.cos(angles)), np.outer(radii, np.sin(angles)), heights[:, None])
    here = np.arange(SEGMENTS * (len(radii) - 1)).reshape(-1, SEGMENTS)
    beside = np.roll(here, -1, axis=1)
    faces = np.stack([here, beside, beside + SEGMENTS, here, beside + SEGMENTS, here + SEGMENTS], axis=-1)
    return Mesh(np.stack(rings, axis=-1).reshape(-1, 3), faces.reshape(-1, 3))
