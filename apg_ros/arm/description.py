"""The arm's URDF for RViz and Gazebo, dressed in Kinova's meshes where ``kortex_description`` is installed."""

import os
import xml.etree.ElementTree as ET
from pathlib import Path

from apg_ros.arm.robot import Robot

ARM_MESHES, GRIPPER_MESHES = "arms/gen3_lite/6dof/meshes", "grippers/gen3_lite_2f/meshes"
# Where each of the open gripper's meshes sits in gripper_base_link: xyz, m, and rpy, rad.
GRIPPER_PARTS = {
    "gripper_base_link": ("0 0 0", "0 0 0"),
    "left_finger_prox_link": ("0 0.0305 0.07", "-1.571 0.611 -1.571"),
    "left_finger_dist_link": ("0.0001 0.0562 0.1129", "-1.571 0.711 -1.571"),
    "right_finger_prox_link": ("0 -0.0305 0.07", "1.571 0.611 1.571"),
    "right_finger_dist_link": ("0 -0.0562 0.1129", "1.571 0.711 1.571"),
}


def ros_package(name: str) -> Path | None:
    """A ROS package's share folder, if a sourced workspace has it. This is ament's search, without importing ROS."""
    prefixes = filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep))
    return next(filter(Path.is_dir, (Path(prefix, "share", name).absolute() for prefix in prefixes)), None)


def robot_description(robot: Robot) -> str:
    urdf = ET.fromstring(robot.description)
    *arm, gripper = robot.links
    parts = [(link, f"{ARM_MESHES}/{link}.STL", "0 0 0", "0 0 0") for link in arm]
    parts += [(gripper, f"{GRIPPER_MESHES}/{name}.STL", *place) for name, place in GRIPPER_PARTS.items()]
    package = ros_package("kortex_description")
    if package and all((package / mesh).is_file() for _, mesh, _, _ in parts):
        _dress(urdf, package, parts)
    return ET.tostring(urdf, encoding="unicode")


def _dress(urdf: ET.Element, package: Path, parts: list[tuple[str, str, str, str]]) -> None:
    links = {link.attrib["name"]: link for link in urdf.findall("link")}
    for link in links.values():
        link[:] = [child for child in link if child.tag != "visual"]
    for name, mesh, xyz, rpy in parts:
        visual = ET.SubElement(links[name], "visual")
        ET.SubElement(visual, "origin", xyz=xyz, rpy=rpy)
        ET.SubElement(ET.SubElement(visual, "geometry"), "mesh", filename=f"file://{package / mesh}")
        ET.SubElement(visual, "material", name="shell")
