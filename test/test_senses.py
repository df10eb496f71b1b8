"""Markers, clouds and frames as other people's nodes send them, through the code that the adapter's worker runs."""

from types import SimpleNamespace

import numpy as np
import pytest
from builtin_interfaces.msg import Duration
from geometry_msgs.msg import PointStamped, Quaternion, Transform, Vector3
from rclpy.serialization import serialize_message
from sensor_msgs.msg import PointField
from std_msgs.msg import Header
from support import SCENE
from visualization_msgs.msg import Marker, MarkerArray

from apg_ros.arm.geometry import clearance, distance_to_obstacle
from apg_ros.arm.obstacle import Obstacle, alike
from apg_ros.arm.world import build_world
from apg_ros.bench.camera import cloud_message, scene_points
from apg_ros.files.scene import load_scene
from apg_ros.nodes import topics
from apg_ros.nodes.cloud_inlet import frame_of
from apg_ros.nodes.frames import Frames
from apg_ros.nodes.markers import obstacle_markers, point
from apg_ros.nodes.senses import Post, Senses
from apg_ros.settings import Settings

HOME = np.array([0, -0.28, 1.309, 0, -1.047, 0])


class Adapter:
    """Posts messages to the senses as the node does, and keeps the latest view."""

    def __init__(self, buffer=None):
        self.senses, self.now, self.pose = Senses(Frames(buffer)), 100.0, HOME

    def hear(self, topic=None, message=None, after=0.1):
        self.now += after
        messages = [(topic, serialize_message(message), self.now)] if topic else []
        view = self.senses.read(Post(messages, self.now, [(self.now, self.pose)], (), Settings()))
        self.trouble, self.goals, self.changed = view.trouble, view.goals, view.obstacles is not None
        if self.changed:
            self.obstacles = view.obstacles

    def markers(self, *markers):
        self.hear(topics.OBSTACLES, MarkerArray(markers=markers))
        return sorted(obstacle.name for obstacle in self.obstacles)

    def distance(self, *position):
        rows = build_world(self.obstacles).obstacles
        return min((distance_to_obstacle(rows, row, *position) for row in range(1, len(rows))), default=np.inf)


class Camera:
    """Stands in for a tf2 buffer that may know one frame: 1 m along x, and turned a quarter about z."""

    known = True

    def can_transform(self, target, source, moment):
        return self.known and (target, source) == ("base_link", "camera")

    def lookup_transform(self, target, source, moment):
        turn = Quaternion(w=0.5**0.5, z=0.5**0.5)
        return SimpleNamespace(transform=Transform(translation=Vector3(x=1.0), rotation=turn))


def marker(namespace="a", number=0, position=(0.5, 0, 0.3), frame="base_link", **fields):
    made = Marker(
        **{"ns": namespace, "id": number, "type": Marker.CUBE, "scale": Vector3(x=0.1, y=0.1, z=0.1), **fields}
    )
    made.header.frame_id, made.pose.position = frame, point(position)
    return made


def test_markers_mean_what_they_do_to_rviz():
    adapter = Adapter()
    adapter.hear()
    assert "no word on obstacles" in adapter.trouble
    assert adapter.markers(marker("a", 0), marker("a", 1), marker("b", 0)) == ["a/0", "a/1", "b/0"]
    assert adapter.markers() == adapter.markers(marker("a", 0)) == ["a/0", "a/1", "b/0"]
    assert (adapter.changed, adapter.trouble) == (False, "")
    assert adapter.markers(marker("a", 1, action=Marker.DELETE)) == ["a/0", "b/0"]
    assert adapter.markers(marker("a", action=Marker.DELETEALL), marker("c", lifetime=Duration(sec=1))) == [
        "b/0",
        "c/0",
    ]
    adapter.hear(after=1.1)
    assert adapter.markers() == ["b/0"]
    assert adapter.markers(marker("", action=Marker.DELETEALL)) == []


def test_a_backlog_of_messages_ends_as_if_each_had_been_read_in_turn():
    random = np.random.default_rng(0)
    for _ in range(60):
        steady, behind, backlog = Adapter(), Adapter(), []
        for _ in range(6):
            actions = random.choice([Marker.ADD, Marker.DELETE, Marker.DELETEALL], 3, p=[0.7, 0.15, 0.15]).tolist()
            markers = [
                marker(str(random.choice(["", "a", "b"])), int(random.integers(2)), random.random(3), action=action)
                for action in actions
            ]
            steady.hear(topics.OBSTACLES, MarkerArray(markers=markers), after=1.0)
            backlog.append((topics.OBSTACLES, serialize_message(MarkerArray(markers=markers)), steady.now))
        view = behind.senses.read(Post(backlog, steady.now, [], (), Settings()))
        assert alike(view.obstacles, steady.obstacles, 0.0)


def test_sizes_are_diameters_and_list_points_follow_the_pose():
    adapter, listed = Adapter(), marker(position=(0.4, 0, 0.2), type=Marker.SPHERE_LIST, points=[point([0.1, 0, 0])])
    listed.pose.orientation = Quaternion(w=0.5**0.5, z=0.5**0.5)
    adapter.markers(listed)
    assert adapter.distance(0.4, 0.1, 0.2) == pytest.approx(-0.05)
    adapter.markers(marker(type=Marker.CYLINDER, scale=Vector3(x=0.1, y=0.2, z=0.6)))
    assert [adapter.distance(0.7, 0, 0.3), adapter.distance(0.5, 0, 0.7)] == pytest.approx([0.1, 0.1])


def test_a_scene_survives_its_markers():
    scene, adapter = load_scene(SCENE), Adapter()
    adapter.hear(topics.OBSTACLES, obstacle_markers(scene.obstacles))
    assert build_world(adapter.obstacles).obstacles == pytest.approx(build_world(scene.obstacles).obstacles)


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        (marker(type=Marker.MESH_RESOURCE), "marker type 10"),
        (marker(frame="map"), "in the frame 'map'"),
        (marker(position=(np.nan, 0, 0)), "finite pose"),
        (marker(scale=Vector3(x=0.1)), "positive scale"),
        (marker(type=Marker.CUBE_LIST, points=[point([0, 0, 0])] * 2001), "the limit is 2000"),
    ],
    ids=["mesh", "frame", "nan", "flat", "huge"],
)
def test_a_marker_that_cannot_be_understood_is_trouble_until_it_goes(bad, reason):
    adapter = Adapter()
    adapter.markers(bad)
    adapter.markers(marker("other"))
    assert reason in adapter.trouble
    adapter.markers(marker(action=Marker.DELETE))
    assert not adapter.trouble


def test_other_frames_go_through_tf2_once_it_knows_them():
    camera = Camera()
    adapter, camera.known = Adapter(camera), False
    adapter.markers(marker(position=(0.2, 0.5, 0.3), frame="camera"))
    assert "cannot relate" in adapter.trouble
    camera.known = True
    adapter.hear(topics.GOAL, PointStamped(header=Header(frame_id="camera"), point=point([0.1, 0.6, 0.2])))
    assert not adapter.trouble
    assert adapter.obstacles[0].position == pytest.approx([0.5, 0.2, 0.3])
    assert adapter.goals[0] == pytest.approx([0.4, 0.1, 0.2])


def test_steady_motion_is_estimated_but_jitter_and_jumps_are_not():
    adapter, random, false_alarms = Adapter(), np.random.default_rng(0), 0
    for step in range(100):
        positions = np.array([[0.5, 0.01 * step, 0.3], [0.3, 0, 0.3], [0.1, 0.2 * (step > 50), 0.3]]) + random.normal(
            0, 0.002, (3, 3)
        )
        adapter.markers(
            marker("", action=Marker.DELETEALL), *(marker("a", number, each) for number, each in enumerate(positions))
        )
        mover, *others = adapter.obstacles
        false_alarms += any(other.velocity.any() for other in others)
        assert step < 6 or mover.velocity == pytest.approx([0, 0.1, 0], abs=0.02)
    assert false_alarms <= 2
    adapter.hear(after=1.0)
    assert not adapter.obstacles[0].velocity.any()


def test_a_cloud_becomes_the_obstacles_without_the_arm_or_the_table():
    scene, adapter, random = load_scene(SCENE), Adapter(), np.random.default_rng(0)
    adapter.pose, sizes = scene.start, []
    for _ in range(5):
        adapter.hear(topics.POINTS, cloud_message(scene_points(scene.obstacles, scene.start, 50_000, random)))
        sizes.append(len(adapter.obstacles))
    poses = scene.start + random.uniform(-0.8, 0.8, (1000, 6))
    seen, true = (
        clearance(build_world(obstacles), poses, 0.05)[0] for obstacles in (adapter.obstacles, scene.obstacles)
    )
    assert not adapter.trouble
    assert sizes[-1] < 1.3 * sizes[0] < 400
    assert 50 < (true < 0).sum() < 950
    assert (seen < true + 0.003)[true > 0].all()
    assert (seen > true - 0.03)[true > 0].all()
    adapter.hear(topics.POINTS, cloud_message(scene_points((), scene.start, 50_000, random)))
    assert adapter.obstacles == ()
    adapter.hear(after=1.0)
    assert "fallen silent" in adapter.trouble


def test_a_cloud_shows_its_camera_before_it_is_read():
    assert frame_of(serialize_message(cloud_message(np.ones((5, 3)), "wrist_camera"))) == b"wrist_camera"


def test_boards_are_covered_by_few_boxes():
    scene, adapter = load_scene(SCENE), Adapter()
    adapter.pose, points = scene.start, scene_points(scene.obstacles, scene.start, 50_000, np.random.default_rng(0))
    adapter.hear(topics.POINTS, cloud_message(points))
    assert len(adapter.obstacles) < 100


def test_what_the_arm_hides_from_the_camera_is_remembered():
    adapter, random = Adapter(Camera()), np.random.default_rng(0)
    behind, aside = np.array([-0.3, 0.0, 0.2]), np.array([0.3, 0.6, 0.2])
    for centres in *[[behind, aside]] * 6, []:
        balls = [Obstacle("ball", "sphere", centre, np.full(3, 0.04)) for centre in centres]
        points = scene_points(balls, HOME, 50_000, random) - [1, 0, 0]
        adapter.hear(topics.POINTS, cloud_message(points @ np.array([[0, -1, 0], [1, 0, 0], [0, 0, 1]]), "camera"))
    assert adapter.distance(*behind) < 0.02
    assert adapter.distance(*aside) > 0.3


def test_what_is_glimpsed_beside_the_arm_for_one_frame_is_not_remembered():
    adapter, random = Adapter(), np.random.default_rng(0)
    adapter.hear(topics.POINTS, cloud_message(scene_points((), HOME + np.eye(6)[0] * 0.06, 50_000, random)))
    assert adapter.obstacles
    adapter.hear(topics.POINTS, cloud_message(scene_points((), HOME, 50_000, random)))
    assert adapter.obstacles == ()


def test_the_arm_once_mistaken_for_an_obstacle_is_not_remembered():
    adapter, random, pose = Adapter(), np.random.default_rng(0), HOME + 0.5
    adapter.hear(topics.POINTS, cloud_message(scene_points((), pose, 50_000, random)))  # the joint states are late
    assert adapter.obstacles
    adapter.pose = pose
    adapter.hear(topics.POINTS, cloud_message(scene_points((), pose, 50_000, random)))
    assert adapter.obstacles == ()


def test_a_cloud_that_cannot_be_used_is_trouble():
    adapter, good = Adapter(), np.full((10, 3), 0.5)
    short, huge, integers = (cloud_message(good) for _ in range(3))
    short.width, huge.width, integers.fields[0].datatype = 11, 3_000_000, PointField.UINT16
    for cloud, reason in [
        (cloud_message(good * np.nan), "no valid point"),
        (short, "less data"),
        (huge, "the limit is 2500000"),
        (integers, "as floats"),
        (cloud_message(good), ""),
        (cloud_message(good, "camera"), "in the frame 'camera'"),
    ]:
        adapter.hear(topics.POINTS, cloud)
        assert reason in adapter.trouble
        assert bool(reason) == bool(adapter.trouble)
