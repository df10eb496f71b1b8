"""Meshes, URDFs and MoveIt's scenes, as users save them."""

import re
import subprocess
import sys
import xml.etree.ElementTree as ET
from codecs import BOM_UTF8

import numpy as np
import pytest
import yaml
from meshes import RACK, block, boards, gaps, indexed, save, scene_text
from planning_scenes import octree
from support import ROOT, SCENE, SHARED, require

from apg_ros.arm.packed import alike
from apg_ros.arm.robot import gen3_lite
from apg_ros.errors import InputError
from apg_ros.files.cell import mesh, mesh_formats, source
from apg_ros.files.document import Entry
from apg_ros.files.scene import load_scene, parse_obstacles

pytestmark = pytest.mark.filterwarnings("ignore:Setting the shape", "ignore:the matrix subclass")  # pycollada's

BRICK = block([0.1, 0.2, 0.3], [0.5, 0, 0.15])
QUARTER = [0, 0, 0.70710678, 0.70710678]  # x, y, z, w: about z
OLD_SCENE = "\n* tin can\n1\ncylinder\n0.03 0.24\n0.4 0.1 0.2\n0 0 0.70710678 0.70710678\n0 0 0 0\n.\n"
NEW_SCENE = (
    "(noname)+\n* tin can\n0.4 0 0.2\n0 0 0.70710678 0.70710678\n1\ncylinder\n0.03 0.24\n0.1 0 0\n0 0 0 1\n0 0 0 0\n"
    "1\nlid\n0 0 0.12\n0 0 0 1\n.\n"
)
SHORT_YAML = f"""world:
  collision_objects:
  - id: tin can
    primitives: [{{type: cylinder, dimensions: [0.24, 0.03]}}]
    primitive_poses: [{{position: [0.4, 0.1, 0.2], orientation: {QUARTER}}}]
"""
ECHOED_YAML = """name: (noname)+
robot_state: {attached_collision_objects: [], multi_dof_joint_state: {transforms: []}}
world:
  collision_objects:
  - header: {stamp: {sec: 0, nanosec: 0}, frame_id: world}
    pose: {position: {x: 0.4, y: 0.0, z: 0.2}, orientation: {x: 0.0, y: 0.0, z: 0.70710678, w: 0.70710678}}
    id: tin can
    type: {key: '', db: ''}
    primitives:
    - {type: 3, dimensions: [0.24, 0.03], polygon: {points: []}}
    primitive_poses:
    - {position: {x: 0.1, y: 0.0, z: 0.0}, orientation: {x: 0.0, y: 0.0, z: 0.0, w: 1.0}}
    meshes: []
    subframe_names: []
    operation: "\\0"
  octomap:
    header: {frame_id: ''}
    octomap: {binary: false, id: '', resolution: 0.0, data: []}
is_diff: false
---
"""
URDF = """<?xml version="1.0"?>
<robot name="cell">
  <link name="world"/>
  <link name="stand"/>
  <link name="tin can">
    <visual><geometry><sphere radius="1"/></geometry></visual>
    <collision><origin xyz="0.1 0 0"/><geometry><cylinder radius="0.03" length="0.24"/></geometry></collision>
  </link>
  <joint name="a" type="fixed">
    <parent link="world"/><child link="stand"/><origin xyz="0.4 0 0" rpy="0 0 1.57079633"/>
  </joint>
  <joint name="b" type="fixed"><parent link="stand"/><child link="tin can"/><origin xyz="0 0 0.2"/></joint>
</robot>
"""
CYLINDER = '<cylinder radius="0.03" length="0.24"/>'
CAN = {"name": "tin can", "shape": "cylinder", "position": [0.4, 0.1, 0.2], "radius": 0.03, "height": 0.24}


def given(*entries):
    return parse_obstacles(Entry.of_argument("set_obstacles", "obstacles", entries))


def read(file, content=None, **keys):
    if content is not None:
        file.write_bytes(content.encode() if isinstance(content, str) else content)
    shape = {"shape": "mesh"} if file.suffix.lower() in mesh_formats.READERS else {}
    return given({"file": str(file), **shape, **keys})


def as_windows_saves(content):
    return BOM_UTF8 + content.replace(b"\n", b"\r\n") + b"\r\n"


def assert_is_the_brick(obstacles):
    (box,) = obstacles
    assert box.corners.min(axis=0) == pytest.approx([0.45, -0.1, 0], abs=1e-5)
    assert box.corners.max(axis=0) == pytest.approx([0.55, 0.1, 0.3], abs=1e-5)


@pytest.mark.parametrize(
    ("name", "options", "is_text"),
    [
        ("a.STL", {}, False),
        ("a.stl", {"file_type": "stl_ascii"}, True),
        ("a.obj", {}, True),
        ("a.ply", {}, False),
        ("a.ply", {"encoding": "ascii"}, True),
        ("a.dae", {}, True),
    ],
)
def test_each_mesh_format_is_read_whole_or_refused(tmp_path, name, options, is_text):
    file = save(tmp_path / name, BRICK, **options)
    content = file.read_bytes()
    assert_is_the_brick(read(file))
    if is_text:
        assert_is_the_brick(read(file, as_windows_saves(content)))
    for cut in content.rstrip()[:-11] if name == "a.obj" else content[:-30], b"":
        with pytest.raises(InputError, match=re.escape(str(file))):
            read(file, cut)


def test_an_obj_may_have_indents_polygons_and_indices_from_the_end(tmp_path):
    square = "o a\n\tv 0 0 {0}\n v 0.1 0 {0}\nv 0.1 0.1 {0} 1\nv 0 0.1 {0}\nf -4/1 -3/1 \\\n -2/1 -1/1 # lid\n"
    boxes = read(tmp_path / "a.obj", "mtllib missing.mtl\n" + square.format(0) + square.format(0.5))
    assert np.array([box.position for box in boxes]) == pytest.approx(np.array([[0.05, 0.05, 0], [0.05, 0.05, 0.5]]))


def test_a_binary_stl_may_begin_like_a_text(tmp_path):
    file = save(tmp_path / "a.stl", BRICK)
    assert_is_the_brick(read(file, b"solid \xe4".ljust(80) + file.read_bytes()[80:]))


def test_a_dae_has_its_unit_and_its_nodes_applied_and_its_up_axis_is_not_guessed(tmp_path):
    file = save(tmp_path / "a.dae", 100 * (BRICK - [0.5, 0, 0])[..., [0, 2, 1]] * [1, 1, -1])
    text = file.read_text().replace("<up_axis>", '<unit meter="0.01" name="cm"/><up_axis>')
    text = text.replace("<instance_geometry", "<translate>50 0 0</translate><instance_geometry")
    with pytest.raises(InputError, match=r"up_axis is Y_UP.*'up: y'"):
        read(file, text)
    assert_is_the_brick(read(file, up="y"))
    assert read(file, up="z")[0].position == pytest.approx([0.5, 0.15, 0], abs=1e-6)
    with pytest.raises(InputError, match="not a valid DAE"):
        read(file, text.replace('url="#geometry0"', 'url="#lost"'), up="y")


def test_a_mesh_is_scaled_and_then_turned_and_moved(tmp_path):
    file = save(tmp_path / "a.stl", block([200, 100, 150], [0, -100, 75]))
    with pytest.raises(InputError, match=r"obstacles\[0\].file: .*a.stl: .*200 m across.*scale it by 0.001"):
        read(file)
    with pytest.raises(InputError, match=r"only 0.2 mm across"):
        read(file, scale=1e-6)
    assert_is_the_brick(read(file, scale=[0.001, 0.001, 0.002], rpy=[0, 0, np.pi / 2], position=[0.4, 0, 0]))


def test_a_mesh_past_a_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(mesh_formats, "MOST_TRIANGLES", 11)
    for suffix in mesh_formats.READERS:
        with pytest.raises(InputError, match="limit of 11 triangles"):
            read(save(tmp_path / f"a{suffix}", BRICK))
    monkeypatch.setattr(source, "LARGEST_FILE", 100)
    with pytest.raises(InputError, match="larger than the limit"):
        read(tmp_path / "a.stl")


def test_a_file_is_read_again_only_once_it_has_changed(tmp_path, monkeypatch):
    reads = []
    monkeypatch.setattr(mesh, "read_triangles", lambda *words: reads.append(1) or mesh_formats.read_triangles(*words))
    file = save(tmp_path / "rack.stl", boards(RACK))
    assert [len(read(file, position=[x, 0, 0])) for x in (0, 1)] == [6, 6] and len(reads) == 1
    assert_is_the_brick(read(save(file, BRICK)))


@pytest.mark.parametrize("saved", [bytes, as_windows_saves])
@pytest.mark.parametrize(
    ("name", "text"),
    [("a.scene", OLD_SCENE), ("a.scene", NEW_SCENE), ("a.yaml", SHORT_YAML), ("a.yaml", ECHOED_YAML), ("a.urdf", URDF)],
    ids=["old", "new", "short", "echoed", "urdf"],
)
def test_each_description_of_a_cell_gives_the_same_obstacle(tmp_path, name, text, saved):
    file = tmp_path / name
    assert alike(read(file, saved(text.encode())), given(CAN | {"rpy": [0, 0, np.pi / 2]}), 1e-6)
    assert read(file, position=[0, 0, -0.1], rpy=[0, 0, np.pi])[0].position == pytest.approx([-0.4, -0.1, 0.1])


def test_meshes_planes_and_octomaps_in_moveit_s_files(tmp_path):
    assert_is_the_brick(read(tmp_path / "a.scene", scene_text("brick", BRICK)))
    vertices, faces = indexed(BRICK)
    shape = {"vertices": vertices.tolist(), "triangles": [{"vertex_indices": face} for face in faces.tolist()]}
    tree = {"id": "OcTree", "binary": True, "resolution": 0.02, "data": octree({(10, 0, 20, 1): 2.0}, True)}
    things = [{"id": "brick", "meshes": [shape]}, {"id": "wall", "planes": [{"coef": [1, 0, 0, 0.5]}]}]
    world = {"collision_objects": things, "octomap": {"octomap": tree}}
    brick, wall, voxel = read(tmp_path / "a.yaml", yaml.safe_dump({"world": world}))
    assert_is_the_brick([brick])
    assert gaps([wall], np.zeros(3)) == pytest.approx(0.5)
    assert voxel.position == pytest.approx([0.21, 0.01, 0.41])


def test_a_urdf_s_meshes_are_found_and_scaled(tmp_path, monkeypatch):
    package = tmp_path / "install/share/my_cell"
    (package / "urdf").mkdir(parents=True)
    save(package / "my brick.stl", 1000 * BRICK)
    urdf = '<robot><link name="a"><visual><geometry><mesh filename="{}" scale="1e-3 1e-3 1e-3"/></geometry></visual>'
    urdf += "</link></robot>"
    for address in "../my brick.stl", (package / "my brick.stl").as_uri(), "package://my_cell/my brick.stl":
        assert_is_the_brick(read(package / "urdf/a.urdf", urdf.format(address)))
    with pytest.raises(InputError, match="there is no package 'my_cell'; source"):
        read(tmp_path / "a.urdf", urdf.format(address))
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path / "install"))
    assert_is_the_brick(read(tmp_path / "a.urdf"))


def test_a_urdf_with_the_arm_in_it_is_seen_from_the_arm_s_base(tmp_path):
    mount = '<joint name="c" type="fixed"><parent link="stand"/><child link="base_link"/></joint>'
    parts = [each for each in ET.fromstring(gen3_lite().description) if each.tag in ("link", "joint")]
    arm = "".join(text for each in parts if '"world"' not in (text := ET.tostring(each, encoding="unicode")))
    for more in '<link name="base_link"/>', arm:
        (can,) = read(tmp_path / "a.urdf", URDF.replace("</robot>", f"{more}{mount}</robot>"))
        assert can.position == pytest.approx([0.1, 0, 0.2])


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("a.stl", None, "a.stl: there is no such file"),
        ("a.obj", "", "it is empty"),
        ("a.stl", "solid\nouter loop\nvertex 0 0 0\nendloop\nendfacet\nendsolid", "only 0 of its facets"),
        ("a.sdf", "<sdf/>", "must be a MoveIt .scene"),
        ("a.obj", "v 0,1 0 0", "line 1: 'v 0,1 0 0'"),
        ("a.obj", "v 0 0 0\nv 1 0 0\nv 0 1 nan\nf 1 2 3", "not finite"),
        ("a.obj", "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 0 1 2", "not among its 3"),
        ("a.obj", "v 0 0 0\nv 1 0 0\nv 0 1 0", "no triangles"),
        ("a.dae", '<!DOCTYPE a [<!ENTITY b "c">]><COLLADA>&b;</COLLADA>', "DOCTYPE"),
        ("a.scene", "name\n.\n", "it has no obstacles"),
        ("a.scene", NEW_SCENE[:-2], "is it whole"),
        ("a.scene", NEW_SCENE + OLD_SCENE, "the end of the file"),
        ("a.scene", NEW_SCENE.replace("0.03", "0,03"), "tin can: line 7: must be the size of a cylinder"),
        ("a.scene", NEW_SCENE.replace("0.03 0.24", "30 240"), "tin can: lengths must be in metres"),
        ("a.scene", NEW_SCENE.replace("cylinder", "capsule"), "line 6"),
        ("a.scene", NEW_SCENE.encode("utf-16"), "UTF-8"),
        ("a.yaml", ECHOED_YAML * 2, "--once"),
        ("a.yaml", ECHOED_YAML.replace("meshes: []", "meshes: ['...']"), "--full-length"),
        ("a.yaml", ECHOED_YAML.replace("frame_id: world", "frame_id: camera"), "tin can: it is in the frame 'camera'"),
        ("a.yaml", ECHOED_YAML.replace("\\0", "\\x01"), "operation"),
        ("a.yaml", ECHOED_YAML.replace("objects: []", "objects: [{}]"), "cell.tool_size"),
        ("a.yaml", ECHOED_YAML.replace("transforms: []", "transforms: [{translation: {z: 1}}]"), "away from"),
        ("a.yaml", SHORT_YAML.replace("primitive_poses", "primitive_pose"), "did you mean 'primitive_poses'"),
        ("a.urdf", URDF.replace("0.03", "${radius}"), "it is xacro"),
        ("a.xacro", URDF.replace("<link", "<xacro:include/><link", 1), "it is xacro"),
        ("a.urdf", URDF.replace("<robot", '<!DOCTYPE robot [<!ENTITY a "b">]><robot'), "DOCTYPE"),
        ("a.urdf", URDF[:-20], "not valid XML"),
        ("a.urdf", URDF.replace("fixed", "revolute", 1), "link 'tin can': joint 'a': it can move"),
        ("a.urdf", URDF.replace("</robot>", '<link name="loose"/></robot>'), "nothing says where 'loose' is"),
        ("a.urdf", URDF.replace('parent link="world"', 'parent link="tin can"'), "loop"),
        ("a.urdf", URDF.replace("tin can", "base_link"), "may be the arm's"),
        ("a.urdf", URDF.replace("1.57079633", "90"), "degrees"),
        ("a.urdf", URDF.replace(CYLINDER, "<capsule/>"), "a <capsule> cannot be used"),
        ("a.urdf", URDF.replace(CYLINDER, '<mesh filename="model://can/a.stl"/>'), "not on this computer"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_what_cannot_be_read_in_full_is_refused_with_its_cause(tmp_path, name, text, words):
    with pytest.raises(InputError, match=re.escape(words)):
        read(tmp_path / name, text)


def test_the_sample_cells_are_added_to_a_scene_s_own_obstacles(tmp_path):
    samples = SHARED / "samples/cells"
    require(samples.exists(), "the sample cells, in ../shared")
    files = [str(samples / "cell.scene"), str(samples / "planning_scene.yaml")]
    (tmp_path / "scene.yaml").write_text(f"{SCENE.read_text()}obstacles_from: {files}")
    *own, bench, can, again = load_scene(tmp_path / "scene.yaml").obstacles
    assert len(own) == 5 and bench.name == "bench" and alike([can], [again], 1e-9)
    assert can.size == pytest.approx([0.06, 0.06, 0.24])


def test_no_mesh_library_is_imported_until_a_mesh_is_met():
    code = "import sys, apg_ros.cli.adapt; print({'trimesh', 'collada', 'scipy.spatial'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True) == "set()\n"
