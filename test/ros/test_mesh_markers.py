"""Meshes that come as markers, through the code that the adapter's worker runs."""

import numpy as np
import pytest
from geometry_msgs.msg import Vector3
from meshes import RACK, boards, save, subdivided, union
from rclpy.serialization import serialize_message
from reader import Reader
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray, UVCoordinate

from apg_ros.perception.mesh import cover
from apg_ros.ros.marker_array import read_markers
from apg_ros.ros.markers import point


def mesh_marker(scale=1.0, x=0.5, frame="base_link", **fields):
    made = Marker(text="rack", scale=Vector3(x=scale, y=scale, z=scale), **fields)
    made.header.frame_id, made.pose.position = frame, point([x, 0, 0])
    return made


def triangle_list(triangles, **fields):
    return mesh_marker(type=Marker.TRIANGLE_LIST, points=list(map(point, triangles.reshape(-1, 3))), **fields)


def resource(address, **fields):
    return mesh_marker(type=Marker.MESH_RESOURCE, mesh_resource=address, **fields)


@pytest.mark.parametrize("kind", ["file", "package", "triangles"])
def test_a_rack_keeps_its_hollow_and_is_converted_once_however_it_moves(tmp_path, monkeypatch, kind):
    (tmp_path / "share/my_cell").mkdir(parents=True)
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path))
    file = save(tmp_path / "share/my_cell/rack.stl", 1000 * union(RACK))
    marker = {
        "file": resource(file.as_uri(), scale=0.001),
        "package": resource("package://my_cell/rack.stl", scale=0.001),
        "triangles": triangle_list(1000 * union(RACK), scale=0.001),
    }[kind]
    reader = Reader()
    assert reader.markers(marker)[0] == "rack (part 1)" and not reader.trouble
    assert reader.distance(0.5, 0, 0.15) == pytest.approx(0.1, abs=0.001) and reader.distance(0.5, 0, 0.29) <= 0

    monkeypatch.delattr(cover, "cover")
    reader.markers(marker)
    assert not reader.changed
    for _ in range(10):
        marker.pose.position.y += 0.01
        reader.markers(marker)
    assert np.array([each.velocity for each in reader.obstacles]) - [0, 0.1, 0] == pytest.approx(0, abs=1e-6)


def test_a_held_mesh_is_one_box():
    reader = Reader()
    assert reader.markers(triangle_list(boards(RACK), scale=0.1, x=0, frame="tool_frame")) == ["rack"]
    assert reader.obstacles[0].held and reader.obstacles[0].size == pytest.approx([0.024, 0.04, 0.05])


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        (resource("embedded://rack.stl"), "not on this computer"),
        (resource("rack.stl"), "begin it with file://"),
        (resource("package://nowhere/rack.stl"), "no package 'nowhere'"),
        (triangle_list(1000 * boards(RACK)), "millimetres"),
        (triangle_list(boards(RACK), scale=0.0), "a scale such as 1"),
        (triangle_list(np.ones((4, 3))), "give three for each"),
        (triangle_list(np.ones((0, 3))), "no triangles"),
    ],
    ids=["scheme", "relative", "package", "millimetres", "scale", "count", "empty"],
)
def test_a_mesh_that_cannot_be_used_stops_the_arm(bad, reason):
    reader = Reader()
    reader.markers(bad)
    assert reader.trouble.startswith("the obstacle 'rack': ") and reason in reader.trouble


@pytest.mark.parametrize("shift", range(8))
def test_a_large_array_is_read_as_ros_reads_it_whatever_its_alignment(shift):
    triangles = subdivided(boards(RACK), 200)
    large = triangle_list(triangles, ns="n" * shift, frame="f" * (7 - shift), texture_resource="t" * shift)
    large.colors = [ColorRGBA(r=0.5)] * shift * 3
    large.uv_coordinates = [UVCoordinate(u=0.5)] * shift
    cubes = mesh_marker(type=Marker.CUBE_LIST, points=[point([1, 2, 3])] * 3, ns="c" * shift)
    cubes.mesh_file.data = bytes(shift)
    markers, points = read_markers(serialize_message(MarkerArray(markers=[cubes, large, cubes, large, cubes])))
    assert markers[::2] == [cubes] * 3 and list(points) == [1, 3]
    assert all(np.array_equal(each, triangles.reshape(-1, 3)) for each in points.values())
    assert (markers[3].text, markers[3].pose, len(markers[3].points)) == ("rack", large.pose, 1)
