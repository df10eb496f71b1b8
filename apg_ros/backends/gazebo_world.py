"""Writes the Gazebo world: the URDF's arm on its table, among obstacles."""

import xml.etree.ElementTree as ET
from collections.abc import Iterable, Sequence
from pathlib import Path
from xml.sax.saxutils import escape

import numpy as np

from apg_ros.arm.description import robot_description
from apg_ros.arm.obstacle import Obstacle
from apg_ros.arm.robot import TOOL_FRAME, Robot
from apg_ros.arm.rotations import quaternion_from_rotation
from apg_ros.backends.bodies import HELD_BODY, PARKED, THINNEST, portable
from apg_ros.backends.servo import SAG, STEP
from apg_ros.settings import CellSettings

ARM_MODEL = "gen3_lite"
TABLE_LINK = "table"
EVERYTHING = 0xFFFF  # the mask of what collides with every link
AT_ORIGIN = "0 0 0 0 0 0 1"

# The window only looks: it cannot pause the arm, or move an obstacle behind the adapter's back.
WORLD = """<sdf version="1.9"><world name="{name}">
  <physics name="uncapped" type="dart">
    <max_step_size>{step}</max_step_size><real_time_factor>0</real_time_factor>
  </physics>
  <plugin filename="gz-sim-physics-system" name="gz::sim::systems::Physics"/>
  <plugin filename="gz-sim-contact-system" name="gz::sim::systems::Contact"/>
  <plugin filename="gz-sim-scene-broadcaster-system" name="gz::sim::systems::SceneBroadcaster"/>
  <gz:policies><include_gui_default_plugins>false</include_gui_default_plugins></gz:policies>
  <gui>
    <plugin filename="MinimalScene" name="3D View">
      <gz-gui><property type="string" key="state">docked</property>
        <property type="bool" key="showTitleBar">false</property></gz-gui>
      <engine>ogre2</engine><scene>scene</scene><camera_pose>-0.25 -0.6 0.65 0 0.5 0.9</camera_pose>
    </plugin>
    <plugin filename="GzSceneManager" name="Scene manager">{hidden}</plugin>
    <plugin filename="InteractiveViewControl" name="View control">{hidden}</plugin>
  </gui>
  <scene><grid>false</grid><ambient>0.6 0.6 0.6</ambient><background>0.93 0.94 0.96</background></scene>
  <light name="sun" type="directional">
    <direction>0.3 0.5 -1</direction><diffuse>0.9 0.9 0.9 1</diffuse><cast_shadows>true</cast_shadows>
    <visualize>false</visualize>
  </light>
  <model name="scene"><static>true</static>{solids}</model>
  {portables}
  <include><uri>{arm}</uri><name>{model}</name></include>
</world></sdf>"""
HIDDEN = """<gz-gui>
  <property type="string" key="state">floating</property><property type="bool" key="showTitleBar">false</property>
  <property type="double" key="width">5</property><property type="double" key="height">5</property>
</gz-gui>"""
SOLID = """<link name="{name}">
  <pose rotation_format="quat_xyzw">{pose}</pose>
  {collision}
  <visual name="look">
    <geometry>{geometry}</geometry><material><ambient>{colour}</ambient><diffuse>{colour}</diffuse></material>
  </visual>
</link>"""
COLLISION = '<collision name="solid"><geometry>{geometry}</geometry>{surface}</collision>'
PORTABLE = '<model name="{name}"><static>true</static><pose rotation_format="quat_xyzw">{pose}</pose>{link}</model>'
SENSED_LINK = """<gazebo reference="{link}">
  <collision>{surface}</collision>
  <sensor name="skin" type="contact"><contact>{collisions}<topic>{topic}</topic></contact></sensor>
</gazebo>"""
# A link of its own, which Gazebo is told not to merge with the gripper, so that a contact names it.
HELD_LINK = """<robot>
  <link name="{name}">
    <inertial><mass value="0.01"/><inertia ixx="1e-5" iyy="1e-5" izz="1e-5" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision><geometry><box size="{size}"/></geometry></collision>
    <visual><geometry><box size="{size}"/></geometry></visual>
  </link>
  <joint name="grip" type="fixed"><parent link="{parent}"/><child link="{name}"/><origin xyz="{offset}"/></joint>
  <gazebo reference="grip"><preserveFixedJoint>true</preserveFixedJoint></gazebo>
</robot>"""


def contact_topic(world: str) -> str:
    return f"/world/{world}/contacts"


def portable_model(index: int, solid: bool) -> str:
    """An obstacle that can be carried has two models. The one that is shown while it is held has no collision shape."""
    return f"portable_{index}" if solid else f"carried_{index}"


def write_world(folder: Path, name: str, robot: Robot, obstacles: Sequence[Obstacle], cell: CellSettings) -> Path:
    """Write the world ``name`` into ``folder``. Obstacle number n becomes the link ``obstacle_n``."""
    arm = folder / "arm.urdf"
    world = folder / "world.sdf"
    masks, table_mask = _masks(robot)
    arm.write_text(_arm(robot, masks, contact_topic(name), cell))
    plane = "<plane><normal>0 0 1</normal><size>4 4</size></plane>"
    solids = SOLID.format(
        name=TABLE_LINK,
        pose=f"0 0 {cell.table_height} 0 0 0 1",
        geometry=plane,
        collision=COLLISION.format(geometry=plane, surface=_surface(table_mask)),
        colour="0.4 0.43 0.47 1",
    )
    portables = ""
    movable = portable(obstacles)
    for index, obstacle in enumerate(obstacles):
        pose = _words([*obstacle.position, *quaternion_from_rotation(obstacle.rotation)[[1, 2, 3, 0]]])
        if index not in movable:
            solids += _obstacle(index, obstacle, pose, solid=True)
            continue
        for solid, place in (True, pose), (False, f"{_words(PARKED)} 0 0 0 1"):
            link = _obstacle(index, obstacle, AT_ORIGIN, solid)
            portables += PORTABLE.format(name=portable_model(index, solid), pose=place, link=link)
    world.write_text(
        WORLD.format(
            name=name,
            step=STEP,
            solids=solids,
            portables=portables,
            hidden=HIDDEN,
            model=ARM_MODEL,
            arm=escape(str(arm)),
        )
    )
    return world


def _masks(robot: Robot) -> tuple[dict[str, int], int]:
    """Each link's collision mask, and the table's. Two shapes collide if their masks share one of 16 bits.

    Each pair of links that can touch has a bit. There are few, so the links on the table count as one, and the fingers
    touch no others.
    """
    standing = robot.links[: robot.links_on_table]
    fingers = [finger.link for finger in robot.fingers]
    pairs = [(robot.links[first], robot.links[second]) for first, second in robot.self_collision_pairs]
    groups = {(*standing, second) if first in standing else (first, second) for first, second in pairs}
    groups |= {(*standing, finger) for finger in fingers}
    off_the_table = {link for group in groups if group[0] not in standing for link in group}
    groups |= {(link,) for link in (*robot.links, *fingers) if link not in (*standing, *off_the_table)}
    masks = dict.fromkeys([*robot.links, *fingers], 0)
    for place, group in enumerate(sorted(groups)):
        for link in group:
            masks[link] |= 1 << place
    return masks, EVERYTHING & ~masks[standing[0]]


def _arm(robot: Robot, masks: dict[str, int], topic: str, cell: CellSettings) -> str:
    urdf = ET.fromstring(robot_description(robot))
    ET.SubElement(ET.SubElement(urdf, "gazebo"), "self_collide").text = "true"
    for limit, reach in zip(urdf.iter("limit"), robot.position_limit + SAG, strict=True):
        # The servo holds the speed limit. A joint that reached Gazebo's own would stay at it, deaf to commands.
        limit.attrib.update(lower=str(-reach), upper=str(reach), velocity="100")
    for finger in robot.fingers:
        (joint,) = urdf.findall(f"joint[@name='{finger.joint}']")
        joint.set("type", "revolute")
        ET.SubElement(joint, "axis", xyz="0 0 1")
        ET.SubElement(joint, "limit", lower="-2", upper="2", effort="50", velocity="100")
    if any(cell.tool_size):
        size = _words(np.maximum(cell.tool_size, THINNEST))
        offset = _words(cell.tool_offset)
        urdf.extend(list(ET.fromstring(HELD_LINK.format(name=HELD_BODY, parent=TOOL_FRAME, size=size, offset=offset))))
        masks = masks | {HELD_BODY: masks[robot.links[-1]]}
    for link, mask in masks.items():
        urdf.append(_sensed(link, mask, len(urdf.findall(f"link[@name='{link}']/collision")), topic))
    return ET.tostring(urdf, encoding="unicode")


def _sensed(link: str, mask: int, shapes: int, topic: str) -> ET.Element:
    """Makes the ``shapes`` of ``link`` collide by ``mask``, and report it on ``topic``."""
    # These are the names that Gazebo gives to a URDF link's collision shapes.
    names = [f"{link}_collision", *(f"{link}_collision_{number}" for number in range(1, shapes))]
    collisions = "".join(f"<collision>{name}</collision>" for name in names)
    return ET.fromstring(SENSED_LINK.format(link=link, surface=_surface(mask), collisions=collisions, topic=topic))


def _obstacle(index: int, obstacle: Obstacle, pose: str, solid: bool) -> str:
    radius = obstacle.size[0] / 2
    height = obstacle.size[2]
    geometry = {
        "box": f"<box><size>{_words(obstacle.size)}</size></box>",
        "cylinder": f"<cylinder><radius>{radius}</radius><length>{height}</length></cylinder>",
        "sphere": f"<sphere><radius>{radius}</radius></sphere>",
    }[obstacle.shape]
    collision = COLLISION.format(geometry=geometry, surface=_surface(EVERYTHING)) if solid else ""
    return SOLID.format(
        name=f"obstacle_{index}", pose=pose, geometry=geometry, collision=collision, colour="0.8 0.55 0.25 1"
    )


def _surface(mask: int) -> str:
    return f"<surface><contact><collide_bitmask>{mask}</collide_bitmask></contact></surface>"


def _words(numbers: Iterable[float]) -> str:
    return " ".join(map(str, numbers))
