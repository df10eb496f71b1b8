"""Markers and frames as other people's nodes send them, through the code that the adapter's worker runs."""

import numpy as np
import pytest
from builtin_interfaces.msg import Duration, Time
from depth_camera import DepthCamera, box, looking
from geometry_msgs.msg import PointStamped, Quaternion, TransformStamped, Vector3
from rclpy.serialization import serialize_message
from reader import HOME, Reader
from scipy.spatial.transform import Rotation
from stand_ins.tf2_ros import Buffer
from std_msgs.msg import Header
from support import SCENE
from visualization_msgs.msg import Marker, MarkerArray

from apg_ros.arm.kinematics import tool_position
from apg_ros.arm.packed import alike
from apg_ros.arm.robot import gen3_lite
from apg_ros.arm.world import build_world
from apg_ros.files.scene import load_scene
from apg_ros.ros import topics
from apg_ros.ros.markers import obstacle_markers, point
from apg_ros.ros.obstacle_batch import Batch, Received
from apg_ros.settings import Settings

BRIEF = Duration(nanosec=500_000_000)
CLEAR = Marker(action=Marker.DELETEALL)
BESIDE = [1.0, 0.0, 0.0, 0.0, 0.0, np.pi / 2]  # 1 m along x, and turned a quarter about z


def link(reader, parent, child, pose, stamp=None):
    """Give the reader a transform: a static one, unless it has a stamp."""
    made = TransformStamped(header=Header(frame_id=parent), child_frame_id=child)
    made.header.stamp.sec, made.header.stamp.nanosec = divmod(round((stamp or 0) * 1e9), 10**9)
    made.transform.translation = Vector3(x=pose[0], y=pose[1], z=pose[2])
    x, y, z, w = Rotation.from_euler("xyz", pose[3:]).as_quat().tolist()
    made.transform.rotation = Quaternion(x=x, y=y, z=z, w=w)
    reader.frames.add([made], static=stamp is None)


def marker(namespace="a", number=0, position=(0.5, 0, 0.3), frame="base_link", **fields):
    made = Marker(
        **{"ns": namespace, "id": number, "type": Marker.CUBE, "scale": Vector3(x=0.1, y=0.1, z=0.1), **fields}
    )
    made.header.frame_id, made.pose.position = frame, point(position)
    return made


def test_markers_mean_what_they_do_to_rviz():
    reader = Reader()
    reader.hear()
    assert "no word on obstacles" in reader.trouble
    assert reader.markers(marker("a", 0), marker("a", 1), marker("b", 0)) == ["a/0", "a/1", "b/0"]
    assert reader.markers() == reader.markers(marker("a", 0)) == ["a/0", "a/1", "b/0"]
    assert (reader.changed, reader.trouble) == (False, "")
    assert reader.markers(marker("a", 1, action=Marker.DELETE)) == ["a/0", "b/0"]
    assert reader.markers(marker("a", action=Marker.DELETEALL), marker("c", lifetime=Duration(sec=1))) == [
        "b/0",
        "c/0",
    ]
    reader.hear(after=1.1)
    assert reader.markers() == ["b/0"]
    assert reader.markers(marker("", action=Marker.DELETEALL)) == []


@pytest.mark.parametrize("numbered", [True, False])
@pytest.mark.parametrize("lost", [0, 1, 2, 40], ids="{} lost".format)
@pytest.mark.parametrize("shelf_at", [0, 1, 2])
@pytest.mark.parametrize("shelf_clears", [[], [CLEAR]], ids=["plain shelf", "shelf that clears"])
def test_a_detector_clears_only_its_own_markers(numbered, lost, shelf_at, shelf_clears):
    reader = Reader()
    reader.numbered = numbered
    reader.lose("detector", lost)
    shelf = []
    for step in range(6):
        if step == shelf_at:
            shelf = ["scene/0"]
            reader.markers(*shelf_clears, marker("scene"), sender="scene")
        assert reader.markers(CLEAR, marker("a", step), sender="detector") == [f"a/{step}", *shelf]
    in_doubt = ["a/5"] if shelf_clears and not numbered else []  # then nothing tells whose a bare DELETEALL is
    assert reader.markers(CLEAR, sender="detector") == [*in_doubt, "scene/0"]
    assert reader.markers(marker("scene", action=Marker.DELETEALL), sender="user") == in_doubt


@pytest.mark.parametrize("numbered", [True, False])
def test_in_no_order_of_messages_does_a_publisher_clear_another_s_markers(numbered):
    random = np.random.default_rng(0)
    for _ in range(40):
        reader = Reader()
        reader.numbered = numbered
        standing = {}
        for name in "scene", "left", "right":
            reader.lose(name, 0)
        for step in range(20):
            name = str(random.choice(["scene", "left", "right"]))
            if name == "scene":
                names = reader.markers(marker(name, action=Marker.DELETEALL), marker(name), sender=name)
                standing[name] = {"scene/0"}
            else:
                seen = [marker(name, step)] if random.random() < 0.7 else []
                names = reader.markers(CLEAR, *seen, sender=name)
                standing[name] = {f"{name}/{step}" for _ in seen}
            assert set().union(*standing.values()) <= set(names)
        for name in "left", "right":  # what doubt has left behind goes with the next report
            names = reader.markers(CLEAR, marker(name, 99), sender=name)
        assert set(names) - {"scene/0"} == {"left/99", "right/99"}


@pytest.mark.parametrize("numbered", [True, False])
def test_a_lone_publisher_clears_everything(numbered):
    reader = Reader()
    reader.numbered = numbered
    reader.markers(marker("a"))
    reader.markers(marker("b"))
    reader.lose("", 100)
    assert reader.markers(CLEAR, marker("c")) == ["c/0"]


def test_a_publisher_that_clears_only_now_and_then_still_clears_its_own():
    reader = Reader()
    reader.markers(marker("scene"), sender="scene")
    for number in range(2):
        reader.markers(marker("a", number))
    reader.markers(marker("b"))
    assert reader.markers(CLEAR) == ["scene/0"]


@pytest.mark.parametrize("shelf", ["scene", "a"], ids="the shelf in '{}'".format)
def test_a_restarted_detector_replaces_its_own_markers(shelf):
    reader = Reader()
    reader.markers(marker(shelf, 99), sender="scene")
    for _ in range(5):
        reader.markers(CLEAR, marker("a", 0), marker("a", 1), sender="detector")
    reader.hear(after=1.0)
    assert len(reader.markers(CLEAR, sender="started again")) == 3  # so far, it could be any other
    for number in range(2, 10):
        assert reader.markers(CLEAR, marker("a", number), sender="started again") == [f"a/{number}", f"{shelf}/99"]
    assert reader.markers(CLEAR, sender="started again") == [f"{shelf}/99"]


def test_arrays_that_are_heard_again_after_a_late_shelf_do_not_clear_it():
    arrays = {"shelf": [marker("scene")], "box": [CLEAR, marker()], "nothing": [CLEAR]}
    order = [("box", 1), ("nothing", 2), ("box", 3), ("shelf", 1), ("nothing", 2), ("box", 3), ("box", 4)]
    backlog = [
        Received(topics.OBSTACLES, serialize_message(MarkerArray(markers=arrays[name])), 100.0, number, publishers=2)
        for name, number in order
    ]
    snapshot = Reader().obstacle_reader.read(Batch(backlog, 100.0, [], (), Settings()))
    assert [each.name for each in snapshot.obstacles] == ["a/0", "scene/0"]


def test_a_backlog_of_messages_ends_as_if_each_had_been_read_in_turn():
    random = np.random.default_rng(0)
    for _ in range(60):
        steady, behind, backlog = Reader(), Reader(), []
        for _ in range(6):
            actions = random.choice([Marker.ADD, Marker.DELETE, Marker.DELETEALL], 3, p=[0.7, 0.15, 0.15]).tolist()
            markers = [
                marker(str(random.choice(["", "a", "b"])), int(random.integers(2)), random.random(3), action=action)
                for action in actions
            ]
            steady.hear(topics.OBSTACLES, MarkerArray(markers=markers), after=1.0)
            backlog.append(Received(topics.OBSTACLES, serialize_message(MarkerArray(markers=markers)), steady.now))
        snapshot = behind.obstacle_reader.read(Batch(backlog, steady.now, [], (), Settings()))
        assert alike(snapshot.obstacles, steady.obstacles, 0.0)


def test_sizes_are_diameters_and_list_points_follow_the_pose():
    reader, listed = Reader(), marker(position=(0.4, 0, 0.2), type=Marker.SPHERE_LIST, points=[point([0.1, 0, 0])])
    listed.pose.orientation = Quaternion(w=0.5**0.5, z=0.5**0.5)
    reader.markers(listed)
    assert reader.distance(0.4, 0.1, 0.2) == pytest.approx(-0.05)
    reader.markers(marker(type=Marker.CYLINDER, scale=Vector3(x=0.1, y=0.2, z=0.6)))
    assert [reader.distance(0.7, 0, 0.3), reader.distance(0.5, 0, 0.7)] == pytest.approx([0.1, 0.1])


def test_a_scene_survives_its_markers():
    scene, reader = load_scene(SCENE), Reader()
    reader.hear(topics.OBSTACLES, obstacle_markers(scene.obstacles))
    assert build_world(gen3_lite(), reader.obstacles).obstacles == pytest.approx(
        build_world(gen3_lite(), scene.obstacles).obstacles
    )


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        (marker(type=Marker.MESH_RESOURCE, mesh_resource="file:///no/rack.stl"), "/no/rack.stl: there is no such"),
        (marker(frame="map"), "in the frame 'map'"),
        (marker(position=(np.nan, 0, 0)), "finite pose"),
        (marker(scale=Vector3(x=0.1)), "positive scale"),
        (marker(type=Marker.CUBE_LIST, points=[point([0, 0, 0])] * 2001), "the limit is 2000"),
        (marker(type=Marker.LINE_LIST), "marker type 5"),
        (marker(type=Marker.TEXT_VIEW_FACING, text="STOP: the door is open"), "the door is open"),
    ],
    ids=["mesh", "frame", "nan", "flat", "huge", "outline", "stop"],
)
def test_a_marker_that_cannot_be_understood_is_trouble_until_it_goes(bad, reason):
    reader = Reader()
    reader.markers(bad)
    reader.markers(marker("other"))
    assert reason in reader.trouble
    reader.markers(marker(action=Marker.DELETE))
    assert not reader.trouble


def test_steady_motion_is_estimated_but_jitter_and_jumps_are_not():
    reader, random, false_alarms = Reader(), np.random.default_rng(0), 0
    for step in range(100):
        positions = np.array([[0.5, 0.01 * step, 0.3], [0.3, 0, 0.3], [0.1, 0.2 * (step > 50), 0.3]]) + random.normal(
            0, 0.002, (3, 3)
        )
        reader.markers(
            marker("", action=Marker.DELETEALL), *(marker("a", number, each) for number, each in enumerate(positions))
        )
        mover, *others = reader.obstacles
        false_alarms += any(other.velocity.any() for other in others)
        assert step < 6 or mover.velocity == pytest.approx([0, 0.1, 0], abs=0.02)
    assert false_alarms <= 2
    reader.hear(after=1.0)
    assert not reader.obstacles[0].velocity.any()


def test_markers_that_share_an_id_all_count_and_are_replaced_together():
    reader = Reader()
    assert len(reader.markers(*(marker(position=(0.5, side, 0.3)) for side in range(5)))) == 5
    assert len(reader.markers(marker(), marker(position=(0.5, 1, 0.3)))) == 2
    assert len(reader.markers(marker(), marker(action=Marker.DELETE), marker())) == 1
    assert reader.markers(marker(action=Marker.DELETE)) == []


def test_what_has_no_volume_is_no_obstacle_and_replaces_none():
    reader = Reader()
    labels = [marker(type=kind, text="cube") for kind in (Marker.TEXT_VIEW_FACING, Marker.ARROW, Marker.LINE_STRIP)]
    assert reader.markers(marker(), *labels, marker("edges", type=Marker.LINE_LIST)) == ["a/0"]
    assert (reader.markers(*labels), reader.trouble) == (["a/0"], "")


@pytest.mark.parametrize("head_start", [0, 1, 3, 40], ids="ahead by {}".format)
@pytest.mark.parametrize("others", [(), (marker("b", lifetime=BRIEF),)], ids=["nothing", "a box"])
def test_a_lifetime_ends_only_if_its_own_publisher_outlives_it(head_start, others):
    reader = Reader()
    reader.markers(marker("scene"), sender="one shot")
    for _ in range(head_start):
        reader.markers(*others, sender="other")
    for _ in range(5):
        reader.markers(marker(lifetime=BRIEF), sender="detector")
        reader.markers(*others, sender="other")
    for _ in range(20):
        assert "a/0" in reader.markers(*others, sender="other")
    assert "'a/0' had a lifetime of 0.5 s" in reader.trouble
    for _ in range(3):
        names = reader.markers(sender="the detector, started again")
    assert "a/0" not in names and "scene/0" in names and not reader.trouble


@pytest.mark.parametrize("then", [(), (marker(number=1, lifetime=BRIEF),)], ids=["nothing", "another"])
@pytest.mark.parametrize("numbered", [True, False])
def test_a_live_detector_frees_the_way(then, numbered):
    reader = Reader()
    reader.numbered = numbered
    reader.markers(marker("scene"), sender="one shot")
    reader.markers()
    reader.markers(marker(lifetime=BRIEF))
    seen = ["a/0" in reader.markers(*then) for _ in range(6)]
    assert seen[:4] == [True] * 4 and not seen[-1] and not reader.trouble


def test_the_user_can_forget_what_a_dead_detector_left():
    reader = Reader()
    reader.markers(marker(lifetime=BRIEF), marker("lasting"))
    reader.hear(after=1000)
    assert len(reader.obstacles) == 2 and "fallen silent" in reader.trouble
    reader.hear(forget=True)
    assert [each.name for each in reader.obstacles] == ["lasting/0"] and not reader.trouble


def test_other_frames_go_through_tf2_once_it_knows_them():
    reader = Reader(Buffer())
    reader.markers(marker(position=(0.2, 0.5, 0.3), frame="camera"))
    assert "cannot relate" in reader.trouble
    link(reader, "base_link", "camera", BESIDE)
    reader.hear(topics.GOAL, PointStamped(header=Header(frame_id="camera"), point=point([0.1, 0.6, 0.2])), after=3600)
    assert not reader.trouble
    assert reader.obstacles[0].position == pytest.approx([0.5, 0.2, 0.3])
    assert reader.goals[0] == pytest.approx([0.4, 0.1, 0.2])


def test_a_stale_transform_stops_the_arm_and_keeps_the_obstacle():
    reader = Reader(Buffer())
    reader.hear()
    link(reader, "base_link", "cart", BESIDE, reader.now)
    reader.markers(marker(frame="cart", frame_locked=True))
    assert not reader.trouble
    reader.hear(after=1.1)
    assert "its transform is stale" in reader.trouble and reader.obstacles
    link(reader, "base_link", "cart", BESIDE, reader.now)
    reader.hear()
    assert not reader.trouble


def test_a_clock_that_starts_again_clears_the_transforms_that_are_not_static():
    reader = Reader(Buffer())
    reader.hear()
    link(reader, "base_link", "rail", [0.0] * 6)
    link(reader, "rail", "cart", [0.0] * 6, reader.now)
    reader.markers(marker(position=(0.2, 0.5, 0.3), frame="cart", frame_locked=True))
    reader.hear(after=-99)
    assert reader.trouble
    link(reader, "rail", "cart", [0.0] * 6, 100.0)  # it was still on its way
    link(reader, "rail", "cart", BESIDE, reader.now)
    reader.hear()
    assert reader.obstacles[0].position == pytest.approx([0.5, 0.2, 0.3]) and not reader.trouble


def test_a_negative_stamp_is_no_time():
    reader, early = Reader(Buffer()), marker(position=(0.2, 0.5, 0.3), frame="camera")
    early.header.stamp = Time(sec=-3)
    link(reader, "base_link", "camera", BESIDE)
    link(reader, "base_link", "cart", BESIDE, -3)
    reader.markers(early)
    reader.hear(topics.GOAL, PointStamped(header=early.header))
    assert reader.obstacles[0].position == pytest.approx([0.5, 0.2, 0.3]) and not reader.trouble


def test_the_world_is_the_base_unless_tf2_says_otherwise():
    reader = Reader(Buffer())
    reader.markers(marker(frame="world"))
    assert reader.obstacles[0].position == pytest.approx([0.5, 0, 0.3]) and not reader.trouble
    link(reader, "world", "base_link", [0.0, 0.0, 0.2, 0.0, 0.0, 0.0])
    reader.hear()
    assert reader.obstacles[0].position == pytest.approx([0.5, 0, 0.1])


def test_the_arm_s_own_frames_need_no_tf_and_are_taken_at_the_stamp():
    reader, ahead = Reader(), marker(position=(0, 0, 0.13), frame="end_effector_link")
    reader.hear(after=1)
    ahead.header.stamp.sec, reader.pose = 101, HOME + 0.3
    reader.markers(ahead, marker("cup", position=(0, 0, 0.13), frame="end_effector_link", frame_locked=True))
    left, cup = reader.obstacles
    assert left.position == pytest.approx(tool_position(build_world(gen3_lite()), HOME[None])[0][0]) and not left.held
    assert cup.position == pytest.approx([0, 0, 0]) and cup.held


def test_cameras_hang_by_static_transforms_from_any_link_and_share_one_map():
    carton, top = box([0.45, -0.25, 0.1], [0.12, 0.12, 0.2]), (0.45, -0.25, 0.2)
    wrist = DepthCamera([0.0, 0.06, -0.08, 0.0, 0.0, 0.0], "tool_frame", "wrist")
    overhead = DepthCamera(looking([1.2, -0.3, 0.7], [0.3, 0, 0.25]), frame="overhead")
    reader = Reader(Buffer())
    for camera in wrist, overhead:
        link(reader, camera.link, camera.frame, camera.pose)
    reader.pose = np.array([-0.31, -0.67, 0.07, -1.64, -2.11, 0])
    reader.look(wrist, [carton], 3)
    reader.pose = reader.pose + 1.5 * np.eye(6)[0]
    reader.look(wrist, frames=3)
    assert reader.distance(*top) < 0
    for _ in range(6):
        reader.look(overhead)
        reader.look(wrist)
    assert (reader.obstacles, reader.trouble) == ((), "")
