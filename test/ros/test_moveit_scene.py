"""The planning scene's conversion, on plain data, and the configuration that is shipped for MoveIt."""

import xml.etree.ElementTree as ET
from itertools import combinations

import numpy as np
import pytest
from meshes import RACK, gaps, indexed, moved, pose_of, union
from planning_scenes import Data, mesh, octree, point, pose, primitive, scene, thing
from scipy.spatial.transform import Rotation
from support import ROOT

from apg_ros.arm.robot import gen3_lite
from apg_ros.errors import InputError
from apg_ros.files.cell.planning_scene import scene_obstacles
from apg_ros.ros.moveit_scene import scene_markers

CUBE, QUARTER = primitive(1, 0.1, 0.1, 0.1), np.pi / 2


def locate(frame):
    if frame != "world":
        raise InputError(f"no '{frame}'")
    return np.array([[0, -1, 0, 0], [1, 0, 0, 0], [0, 0, 1, -0.3], [0, 0, 0, 1]])


def convert(*things, **more):
    obstacles, refusals = scene_obstacles(gen3_lite(), scene(*things, **more), locate)
    assert not refusals
    return obstacles


def inside(obstacle, points):
    return (np.abs((points - obstacle.position) @ obstacle.rotation) <= obstacle.size / 2 + 1e-9).all(axis=-1)


def test_the_frame_the_object_and_the_shape_are_composed_in_that_order():
    placed = {"at": pose((0.4, 0, 0.2), (0, 0, QUARTER)), "primitive_poses": [pose((0.1, 0, 0), (QUARTER, 0, 0))]}
    first, second, far = convert(thing("a", CUBE, CUBE, **placed), thing("b", CUBE, frame="world", **placed))
    assert first.position == pytest.approx([0.4, 0.1, 0.2])
    assert first.rotation == pytest.approx(Rotation.from_euler("xyz", [QUARTER, 0, QUARTER]).as_matrix())
    assert second.position == pytest.approx([0.4, 0, 0.2])  # a shape with no pose of its own
    assert far.position == pytest.approx([-0.1, 0.4, -0.1])


def test_an_empty_quaternion_is_no_rotation():
    empty = Data(position=point(1, 2, 3), orientation=Data(x=0, y=0, z=0, w=0))
    assert convert(thing("a", CUBE, at=empty))[0].rotation == pytest.approx(np.eye(3))


@pytest.mark.parametrize(
    ("given", "shape", "size"),
    [
        (primitive(1, 0.1, 0.2, 0.3), "box", [0.1, 0.2, 0.3]),
        (primitive(2, 0.1), "sphere", [0.2, 0.2, 0.2]),
        (primitive(3, 0.5, 0.1), "cylinder", [0.2, 0.2, 0.5]),
        (primitive(4, 0.5, 0.1), "cylinder", [0.2, 0.2, 0.5]),
    ],
)
def test_each_size_convention(given, shape, size):
    (obstacle,) = convert(thing("a", given))
    assert (obstacle.shape, obstacle.size.tolist(), obstacle.held) == (shape, size, False)


@pytest.mark.parametrize("depth", [0.1, 0])
def test_a_held_mesh_lies_inside_one_tight_box(depth):
    vertices = np.random.default_rng(0).uniform([0.1, -0.3, 0], [0.2, 0.1, depth], (48, 3))
    shape, turn = mesh(vertices, np.arange(48).reshape(-1, 3)), (0.3, -0.8, 2)
    placed = {"at": pose((0.4, 0, 0)), "mesh_poses": [pose((0, 0.1, 0), turn)]}
    (box,) = convert(held=[thing("a", frame="tool_frame", meshes=[shape], **placed)])
    assert inside(box, Rotation.from_euler("xyz", turn).apply(vertices) + np.array([0.4, 0.1, 0])).all()
    assert box.held and box.size.min() > 0 and (box.size <= [0.1, 0.4, depth + 0.001]).all()


def test_a_standing_mesh_keeps_its_hollow():
    turn = (0.3, -0.8, 2)
    shape = mesh(*indexed(union(RACK)))
    boxes = convert(thing("rack", at=pose((0.4, 0, 0)), meshes=[shape], mesh_poses=[pose((0, 0.1, 0), turn)]))
    placement = pose_of((0.4, 0.1, 0), turn)
    assert {box.whole for box in boxes} == {"rack"}
    assert gaps(boxes, moved(union(RACK), placement)).max() == 0
    assert gaps(boxes, moved(np.array([0, 0, 0.15]), placement)) > 0.085


@pytest.mark.parametrize("binary", [False, True])
def test_an_octomap_is_placed_by_its_frame_and_its_origin(binary):
    data = octree({(10, 0, 20, 1): 2.0, (12, 0, 20, 1): -2.0}, binary)
    (box,) = convert(octomap=data, binary=binary, map_frame="world", map_at=pose((0.1, 0, 0)))
    assert box.position == pytest.approx([-0.01, 0.31, 0.11]) and box.size == pytest.approx([0.02] * 3)


def test_a_box_of_an_octomap_keeps_its_marker_id_so_that_it_never_seems_to_move():
    def places(*columns):
        boxes = convert(octomap=octree({(x, 0, 20, 1): 2.0 for x in columns}, False))
        return {each.id: round(each.pose.position.x, 3) for each in scene_markers("map", boxes, []).markers[1:]}

    before, after = places(10, 12, 14), places(12, 14, 16)
    assert sorted(before[key] for key in before.keys() & after.keys()) == [0.25, 0.29]
    assert all(after.get(key, x) == x for key, x in before.items())


@pytest.mark.parametrize("sign", [2, -2])
def test_a_plane_fills_the_side_away_from_the_arm(sign):
    wall = Data(coef=[sign, 0, 0, -0.2 * sign])  # x = 0.2, which its pose makes y = 0.5
    (box,) = convert(thing("wall", at=pose((0, 0.3, 0), (0, 0, QUARTER)), planes=[wall]))
    points = np.random.default_rng(0).uniform(-1.2, 1.2, (500, 3))
    assert (inside(box, points) == (points[:, 1] > 0.5)).all()
    assert np.linalg.det(box.rotation) == pytest.approx(1)


def test_a_held_object_is_given_in_the_tool_frame():
    at = pose((0.02, 0, 0.2))
    in_tool, in_wrist = convert(held=[thing("a", CUBE, at=at, frame=f) for f in ("tool_frame", "end_effector_link")])
    assert in_tool.held and in_wrist.held
    assert in_tool.position == pytest.approx([0.02, 0, 0.2])
    assert in_wrist.position == pytest.approx([0, -0.02, 0.07], abs=1e-6)


@pytest.mark.parametrize(
    ("things", "more", "words"),
    [
        ([thing("odd", primitive(5, 0.1))], {}, "odd: a primitive of type 5"),
        ([thing("odd", primitive(1, 0.1))], {}, "dimensions [0.1]"),
        ([thing("odd", CUBE, frame="camera")], {}, "odd: no 'camera'"),
        ([thing("odd", CUBE, primitive_poses=[pose(), pose()])], {}, "more poses than shapes"),
        ([thing("odd", meshes=[Data(vertices=[])])], {}, "no vertices"),
        ([thing("odd", meshes=[mesh(np.eye(3), [])])], {}, "no triangles"),
        ([thing("odd", meshes=[mesh(np.eye(3), [[0, 1, 3]])])], {}, "not among its 3"),
        ([thing("odd", meshes=[mesh(300 * np.eye(3), [[0, 1, 2]])])], {}, "millimetres"),
        ([thing("odd", primitive(2, -0.1))], {}, "must be positive"),
        ([thing("odd", planes=[Data(coef=[0, 0, 0, 1])])], {}, "coefficients"),
        ([], {"held": [thing("odd", CUBE, frame="forearm_link")]}, "attached to 'forearm_link'"),
        ([], {"held": [thing("odd", frame="tool_frame", planes=[Data(coef=[0, 0, 1, 0])])]}, "cannot be held"),
        ([], {"octomap": [1, 2]}, "octomap"),
    ],
)
def test_what_cannot_be_bounded_is_refused_and_the_rest_is_kept(things, more, words):
    obstacles, (refusal,) = scene_obstacles(gen3_lite(), scene(*things, thing("good", CUBE), **more), locate)
    assert words in refusal
    assert [obstacle.name for obstacle in obstacles] == ["good"]


def test_moveit_checks_the_same_pairs_of_links_as_the_guard():
    links, srdf = gen3_lite().links, ET.parse(ROOT / "config/moveit/gen3_lite.srdf")
    disabled = {(pair.get("link1"), pair.get("link2")) for pair in srdf.iter("disable_collisions")}
    assert set(combinations(links, 2)) - disabled == {(links[a], links[b]) for a, b in gen3_lite().self_collision_pairs}
