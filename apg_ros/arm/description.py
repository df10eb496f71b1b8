"""The arm's URDF for RViz and Gazebo, dressed in Kinova's meshes where ``kortex_description`` is installed."""

import os
import xml.etree.ElementTree as ET
from pathlib import Path

from apg_ros.arm.robot import Robot

ARM_MESHES, GRIPPER_MESHES = "arms/gen3_lite/6dof/meshes", "grippers/gen3_lite_2f/meshes"


def ros_package(name: str) -> Path | None:
    """A ROS package's share folder, if a sourced workspace has it. This is ament's search, without importing ROS."""
    prefixes = filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep))
    return next(filter(Path.is_dir, (Path(prefix, "share", name).absolute() for prefix in prefixes)), None)


def robot_description(robot: Robot) -> str:
    urdf = ET.fromstring(robot.description)
    *arm, gripper = robot.links
    meshes = {link: f"{ARM_MESHES}/{link}.STL" for link in arm}
    meshes |= {link: f"{GRIPPER_MESHES}/{link}.STL" for link in (gripper, *(each.link for each in robot.fingers))}
    package = ros_package("kortex_description")
    if package and all((package / mesh).is_file() for mesh in meshes.values()):
        for name, mesh in meshes.items():
            _dress(urdf.findall(f"link[@name='{name}']")[0], package / mesh)
    return ET.tostring(urdf, encoding="unicode")


def _dress(link: ET.Element, mesh: Path) -> None:
    link[:] = [child for child in link if child.tag != "visual"]
    visual = ET.SubElement(link, "visual")
    ET.SubElement(ET.SubElement(visual, "geometry"), "mesh", filename=f"file://{mesh}")
    ET.SubElement(visual, "material", name="shell")
