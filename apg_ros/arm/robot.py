"""The Gen3 Lite's kinematics, limits and collision spheres, read from its URDF."""

import xml.etree.ElementTree as ET
from dataclasses import dataclass
from functools import cache

import numpy as np

from apg_ros.arm.rotations import rotation_from_rpy
from apg_ros.resources import resource

RATE = 40.0  # Hz: the arm takes one command a tick, and no more
TICK = 1 / RATE  # s
BASE_FRAME, TOOL_FRAME, WORLD_FRAME = "base_link", "tool_frame", "world"
GRIPPER_FRAMES = "gripper_base_link", "end_effector_link", "dummy_link"  # one frame, in Kinova's description
FINGER_JOINT = "right_finger_bottom_joint"
URDF = "urdf/gen3_lite.urdf"
# Links are numbered from the base. These pairs can touch, the last if something is held; no others can.
SELF_COLLISION_PAIRS = ((0, 3), (0, 4), (0, 5), (0, 6), (1, 4), (1, 5), (1, 6), (2, 5), (2, 6), (3, 6))
LINKS_ON_TABLE = 2  # the base and the shoulder stand on the table, and cannot hit it


@dataclass(frozen=True)
class Robot:
    """A chain of six joints that each turn about their own z axis."""

    joints: tuple[str, ...]
    links: tuple[str, ...]
    origins: np.ndarray  # (6, 3, 4): each joint's frame in its parent link, as [rotation | position]
    tool: np.ndarray  # (3, 4): tool_frame in the last link
    spheres: tuple[np.ndarray, ...]  # for each link, rows of x, y, z, radius in m in that link's frame
    position_limit: np.ndarray  # rad, the same either way
    speed_limit: np.ndarray  # rad/s
    acceleration_limit: np.ndarray  # rad/s²
    effort_limit: np.ndarray  # N m


@cache
def gen3_lite() -> Robot:
    urdf = ET.parse(resource(URDF)).getroot()
    joints = urdf.findall("joint[@type='revolute']")
    links = urdf.findall("link[collision]")

    def limit(name: str) -> np.ndarray:
        return np.concatenate([_numbers(joint, "limit", name) for joint in joints])

    def origin(joint: ET.Element) -> np.ndarray:
        return np.column_stack([rotation_from_rpy(_numbers(joint, "origin", "rpy")), _numbers(joint, "origin", "xyz")])

    def sphere(collision: ET.Element) -> list[float]:
        return _numbers(collision, "origin", "xyz") + _numbers(collision, "geometry/sphere", "radius")

    return Robot(
        joints=tuple(joint.attrib["name"] for joint in joints),
        links=tuple(link.attrib["name"] for link in links),
        origins=np.array([origin(joint) for joint in joints]),
        tool=origin(urdf.findall("joint[@name='tool_frame_joint']")[0]),
        spheres=tuple(np.array([sphere(collision) for collision in link.iter("collision")]) for link in links),
        position_limit=limit("upper"),
        speed_limit=limit("velocity"),
        acceleration_limit=limit("acceleration"),
        effort_limit=limit("effort"),
    )


def _numbers(parent: ET.Element, path: str, attribute: str) -> list[float]:
    (element,) = parent.findall(path)
    return [float(word) for word in element.attrib[attribute].split()]
