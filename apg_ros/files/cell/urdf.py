"""The links of a URDF as obstacles, each under its own name. If the arm is in it too, that says where they are."""

import xml.etree.ElementTree as ET
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from apg_ros.arm.obstacle import Obstacle, as_parts
from apg_ros.arm.robot import BASE_FRAME, GRIPPER_FRAMES, TOOL_FRAME, gen3_lite
from apg_ros.arm.rotations import pose_matrix, rotation_from_rpy
from apg_ros.errors import InputError
from apg_ros.files.cell.mesh import file_boxes
from apg_ros.files.cell.solids import BOX, CYLINDER, SPHERE, primitive
from apg_ros.files.cell.source import about, find, parse_xml, read_bytes
from apg_ros.validation import NamedValue

EXPAND = "it is xacro; expand it first, with 'xacro FILE > cell.urdf'"


def read_urdf(file: Path, pose: np.ndarray) -> list[Obstacle]:
    """Its obstacles, with its ``base_link``, or else its root, at the 4 x 4 ``pose`` in ``base_link``."""
    with about(file):
        urdf = _parse(read_bytes(file))
        links = _by_name(urdf.findall("link"), [link.get("name", "") for link in urdf.findall("link")], "are called")
        joints = _by_name(urdf.findall("joint"), [_end(each, "child") for each in urdf.findall("joint")], "lead to")
        _check_tree(links, joints)
        arm, base = _arm_and_base(links, joints)
        origin = pose @ np.linalg.inv(_link_pose(base, joints)) if base else pose
        obstacles = []
        for name, link in links.items():
            if name not in arm and _shapes(link):
                with about(f"link '{name}'"):
                    link_pose = origin @ _link_pose(name, joints)
                    obstacles += as_parts(name, [solid.placed(link_pose) for solid in _solids(link, file.parent)])
        return obstacles


def _parse(content: bytes) -> ET.Element:
    if b"<xacro:" in content and b"xmlns:xacro" not in content:  # which is not even XML
        raise InputError(EXPAND)
    urdf = parse_xml(content)
    for element in urdf.iter():
        if "xacro" in element.tag or any("${" in value or "$(" in value for value in element.attrib.values()):
            raise InputError(EXPAND)
    if urdf.tag != "robot":
        raise InputError(f"a URDF begins with <robot>, not <{urdf.tag}>")
    return urdf


def _by_name(elements: list[ET.Element], names: list[str], relation: str) -> dict[str, ET.Element]:
    named: dict[str, ET.Element] = {}
    for name, element in zip(names, elements, strict=True):
        if named.setdefault(name, element) is not element:
            raise InputError(f"two {element.tag}s {relation} '{name}'")
    return named


def _end(joint: ET.Element, end: str) -> str:
    element = joint.find(end)
    return "" if element is None else element.get("link", "")


def _check_tree(links: dict[str, ET.Element], joints: dict[str, ET.Element]) -> None:
    for joint in joints.values():
        for end in "parent", "child":
            if _end(joint, end) not in links:
                raise InputError(f"joint '{joint.get('name')}': its {end}, '{_end(joint, end)}', is no link")
    if len(roots := [name for name in links if name not in joints]) > 1:
        raise InputError(f"nothing says where '{roots[1]}' is from '{roots[0]}'; join them with a fixed joint")


def _arm_and_base(links: dict[str, ET.Element], joints: dict[str, ET.Element]) -> tuple[set[str], str | None]:
    """The links that are the arm's own, and the one that is its base, if any is. Its names may have a prefix."""
    robot = gen3_lite()
    for prefix in [name.removesuffix(BASE_FRAME) for name in links if name.endswith(BASE_FRAME)]:
        if all(prefix + name in links for name in robot.links[:-1]):
            own = [*robot.links, *(finger.link for finger in robot.fingers), *GRIPPER_FRAMES, TOOL_FRAME]
            return {prefix + name for name in own} | set(own[len(robot.links) - 1 :]), prefix + BASE_FRAME
    if BASE_FRAME not in links:
        return set(), None
    if _shapes(links[BASE_FRAME]) and not np.allclose(_link_pose(BASE_FRAME, joints), np.eye(4)):
        raise InputError(f"its '{BASE_FRAME}' may be the arm's or not; rename it if not, and else remove its shapes")
    return set(), BASE_FRAME


def _link_pose(name: str, joints: dict[str, ET.Element]) -> np.ndarray:
    """In the root link."""
    pose = np.eye(4)
    for _ in range(len(joints) + 1):
        if name not in joints:
            return pose
        joint = joints[name]
        with about(f"joint '{joint.get('name')}'"):
            if joint.get("type") != "fixed":
                raise InputError("it can move, so nothing says where the link is; make it fixed, or remove the link")
            pose = _origin(joint) @ pose
        name = _end(joint, "parent")
    raise InputError("its joints form a loop")


def _shapes(link: ET.Element) -> list[ET.Element]:
    """Its collision shapes. What has none but can be seen is there all the same."""
    return link.findall("collision") or link.findall("*[geometry]")


def _solids(link: ET.Element, folder: Path) -> Iterator[Obstacle]:
    for shape in _shapes(link):
        geometries = shape.findall("geometry/*")
        if not geometries:
            raise InputError(f"its <{shape.tag}> has no geometry")
        pose = _origin(shape)
        yield from (solid.placed(pose) for geometry in geometries for solid in _geometry(geometry, folder))


def _geometry(geometry: ET.Element, folder: Path) -> Sequence[Obstacle]:
    match geometry.tag:
        case "box":
            return [primitive(BOX, _numbers(geometry, "size", 3).tolist())]
        case "sphere":
            return [primitive(SPHERE, _numbers(geometry, "radius", 1).tolist())]
        case "cylinder":
            return [primitive(CYLINDER, [_numbers(geometry, key, 1).item() for key in ("length", "radius")])]
        case "mesh":
            scale = _numbers(geometry, "scale", 3, "1 1 1")
            if not scale.all():
                raise InputError(f"<mesh> scale must not be 0, as in {scale.tolist()}")
            return file_boxes(find(geometry.get("filename", ""), folder), scale)
    raise InputError(f"a <{geometry.tag}> cannot be used; make it a box, a sphere, a cylinder or a mesh")


def _origin(parent: ET.Element) -> np.ndarray:
    origin = parent.find("origin")
    if origin is None:
        return np.eye(4)
    if unknown := origin.attrib.keys() - {"xyz", "rpy"}:
        raise InputError(f"<origin> has '{unknown.pop()}'; give only xyz and rpy")
    rpy = NamedValue("<origin> rpy", _numbers(origin, "rpy", 3, "0 0 0").tolist()).angles(3)
    return pose_matrix(_numbers(origin, "xyz", 3, "0 0 0"), rotation_from_rpy(rpy))


def _numbers(element: ET.Element, attribute: str, count: int, default: str = "") -> np.ndarray:
    text = element.get(attribute, default)
    try:
        value: object = [float(word) for word in text.split()]
    except ValueError:
        value = text
    return NamedValue(f"<{element.tag}> {attribute}", value).numbers(count)
