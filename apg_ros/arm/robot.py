"""A robot's kinematics, limits and collision spheres, read from its URDF. It is a value, which is passed around."""

import xml.etree.ElementTree as ET
from dataclasses import dataclass
from functools import cache

import numpy as np

from apg_ros.arm.rotations import rotation_from_rpy
from apg_ros.resources import resource

RATE = 40.0  # Hz: the arm takes one command a tick, and no more
TICK = 1 / RATE  # s
BASE_FRAME = "base_link"
TOOL_FRAME = "tool_frame"
WORLD_FRAME = "world"
GRIPPER_FRAMES = "gripper_base_link", "end_effector_link", "dummy_link"  # one frame, in Kinova's description
FINGER_JOINT = "right_finger_bottom_joint"
FINGER_CLOSED = 0.8  # rad of that joint, as in ros2_kortex; 0 is open
ANY_CLOSURE = -1.0  # in place of one: the fingers may move at any moment, so their whole stroke counts
URDF = "urdf/gen3_lite.urdf"


@dataclass(frozen=True, eq=False)
class Finger:
    """One link of a finger."""

    link: str
    joint: str
    parent: str  # the gripper's link, or an earlier finger link
    origin: np.ndarray  # (3, 4): its frame in that, with the gripper open
    turn: float  # rad about its own z axis, from open to closed
    spheres: np.ndarray

    def placement(self, closure: float) -> np.ndarray:
        """Its frame in its parent link, as [rotation | position], for a ``closure`` from 0, open, to 1, closed."""
        rotation = self.origin[:, :3] @ rotation_from_rpy([0, 0, closure * self.turn])
        return np.column_stack([rotation, self.origin[:, 3]])


@dataclass(frozen=True, eq=False)
class Robot:
    """A chain of joints that each turn about their own z axis. Links are numbered from the base."""

    description: str  # the URDF's text
    joints: tuple[str, ...]
    links: tuple[str, ...]  # one more than the joints
    origins: np.ndarray  # (joints, 3, 4): each joint's frame in its parent link, as [rotation | position]
    tool: np.ndarray  # (3, 4): tool_frame in the last link
    link_spheres: tuple[np.ndarray, ...]  # for each link, rows of x, y, z, radius in m in that link's frame
    fingers: tuple[Finger, ...]  # they count as part of the link that carries them
    position_limit: np.ndarray  # rad, the same either way
    speed_limit: np.ndarray  # rad/s
    acceleration_limit: np.ndarray  # rad/s²
    effort_limit: np.ndarray  # N m
    # From the URDF's <apg_ros> element, which explains them:
    self_collision_pairs: tuple[tuple[int, int], ...]
    links_on_table: int
    home: np.ndarray  # rad
    usual_range: np.ndarray  # (2, joints) rad
    route_spread: np.ndarray  # rad
    evasion_spread: np.ndarray  # rad

    @property
    def joint_count(self) -> int:
        return len(self.joints)

    @property
    def length(self) -> float:
        """From the first joint to ``tool_frame``, with every link in line, m."""
        return float(np.linalg.norm(self.origins[1:, :, 3], axis=1).sum() + np.linalg.norm(self.tool[:, 3]))

    @property
    def palm(self) -> int:
        """The number of the link that carries the fingers."""
        return self.links.index(self.fingers[0].parent) if self.fingers else self.joint_count

    def spheres(self, closure: float = 0.0) -> list[np.ndarray]:
        """Each link's spheres, with the fingers' among the palm's."""
        spheres = list(self.link_spheres)
        spheres[self.palm] = np.vstack([spheres[self.palm], self.finger_spheres(closure)])
        return spheres

    def finger_spheres(self, closure: float) -> np.ndarray:
        """In the palm's frame."""
        if closure == ANY_CLOSURE:
            between = np.array([0, 0, 0, 0.004])  # m that cover the way from one of these to the next
            return np.vstack([self.finger_spheres(each) for each in np.linspace(0, 1, 6)]) + between
        frames = {self.links[self.palm]: np.eye(4)}
        placed = [np.empty((0, 4))]
        for finger in self.fingers:
            frames[finger.link] = frame = frames[finger.parent] @ np.vstack([finger.placement(closure), [0, 0, 0, 1]])
            centres = finger.spheres[:, :3] @ frame[:3, :3].T + frame[:3, 3]
            placed.append(np.column_stack([centres, finger.spheres[:, 3]]))
        return np.vstack(placed)

    def __reduce__(self) -> tuple[object, tuple[str]]:
        # Another process then has one object for each robot, so what it works out for a robot stays cached.
        return parse_robot, (self.description,)


@cache
def gen3_lite() -> Robot:
    return parse_robot(resource(URDF).read_text("utf-8"))


@cache
def parse_robot(description: str) -> Robot:
    urdf = ET.fromstring(description)
    joints = urdf.findall("joint[@type='revolute']")
    names = [_link(joints[0], "parent"), *(_link(joint, "child") for joint in joints)]

    def limit(name: str) -> np.ndarray:
        return np.concatenate([_numbers(joint, "limit", name) for joint in joints])

    def origin(joint: ET.Element) -> np.ndarray:
        return np.column_stack([rotation_from_rpy(_numbers(joint, "origin", "rpy")), _numbers(joint, "origin", "xyz")])

    def spheres(link: str) -> np.ndarray:
        shapes = urdf.findall(f"link[@name='{link}']/collision")
        return np.array([_numbers(each, "origin", "xyz") + _numbers(each, "*/sphere", "radius") for each in shapes])

    def finger(entry: ET.Element) -> Finger:
        name = entry.attrib["joint"]
        (joint,) = urdf.findall(f"joint[@name='{name}']")
        link = _link(joint, "child")
        return Finger(link, name, _link(joint, "parent"), origin(joint), float(entry.attrib["turn"]), spheres(link))

    def hint(name: str) -> np.ndarray:
        return np.concatenate([_numbers(urdf, f"apg_ros/hint[@joint='{each.get('name')}']", name) for each in joints])

    return Robot(
        description=description,
        joints=tuple(joint.attrib["name"] for joint in joints),
        links=tuple(names),
        origins=np.array([origin(joint) for joint in joints]),
        tool=origin(urdf.findall("joint[@name='tool_frame_joint']")[0]),
        link_spheres=tuple(map(spheres, names)),
        fingers=tuple(map(finger, urdf.findall("apg_ros/finger"))),
        position_limit=limit("upper"),
        speed_limit=limit("velocity"),
        acceleration_limit=limit("acceleration"),
        effort_limit=limit("effort"),
        self_collision_pairs=tuple(
            (names.index(pair.attrib["link"]), names.index(other))
            for pair in urdf.findall("apg_ros/can_touch")
            for other in pair.attrib["others"].split()
        ),
        links_on_table=int(_numbers(urdf, "apg_ros", "links_on_table")[0]),
        home=hint("home"),
        usual_range=np.array([hint("from"), hint("to")]),
        route_spread=hint("route"),
        evasion_spread=hint("evasion"),
    )


def _link(joint: ET.Element, end: str) -> str:
    return joint.findall(end)[0].attrib["link"]


def _numbers(parent: ET.Element, path: str, attribute: str) -> list[float]:
    (element,) = parent.findall(path)
    return [float(word) for word in element.attrib[attribute].split()]
