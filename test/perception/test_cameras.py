"""What depth cameras have seen stays until they see through it, in the code that the adapter's worker runs."""

from dataclasses import replace

import numpy as np
import pytest
from depth_camera import DepthCamera, box, looking
from rclpy.serialization import serialize_message
from reader import HOME, Reader
from sensor_msgs.msg import PointField
from support import SCENE

from apg_ros.arm.geometry import clearance
from apg_ros.arm.robot import gen3_lite
from apg_ros.arm.world import build_world
from apg_ros.bench.camera import cloud_message, scene_points
from apg_ros.files.scene import load_scene
from apg_ros.ros import topics
from apg_ros.ros.cloud_inlet import frame_of

CARTON, CARTON_TOP = box([0.45, -0.25, 0.1], [0.12, 0.12, 0.2]), (0.45, -0.25, 0.2)
DOWN = np.array([-0.31, -0.67, 0.07, -1.64, -2.11, 0])  # the tool points at the table, high above the carton
TURN = np.eye(6)[0]


def fixed(**changes):
    return replace(DepthCamera(looking([1.2, -0.3, 0.7], [0.3, 0, 0.25])), **changes)


def wrist(**changes):
    return replace(DepthCamera([0.0, 0.06, -0.08, 0.0, 0.0, 0.0], "tool_frame"), **changes)


def watching(camera, boxes=(), pose=HOME, **parameters):
    reader = Reader(**camera.parameters | parameters)
    reader.pose = pose
    reader.look(camera, boxes, 5)
    return reader


def test_a_cloud_becomes_the_obstacles_without_the_arm_or_the_table():
    scene, reader, random = load_scene(SCENE), Reader(), np.random.default_rng(0)
    reader.pose, sizes = scene.start, []
    for _ in range(30):
        reader.cloud(cloud_message(scene_points(gen3_lite(), scene.obstacles, scene.start, 50_000, random)))
        sizes.append(len(reader.obstacles))
    poses = scene.start + random.uniform(-0.8, 0.8, (1000, 6))
    seen, true = (
        clearance(build_world(gen3_lite(), obstacles), poses, 0.05)[0]
        for obstacles in (reader.obstacles, scene.obstacles)
    )
    assert not reader.trouble
    assert sizes[-1] < 1.3 * sizes[0] < 130
    assert 50 < (true < 0).sum() < 950
    assert (seen < true + 0.003)[true > 0].all()
    assert (seen > true - 0.035)[true > 0].all()
    reader.hear(after=1.0)
    assert "fallen silent" in reader.trouble


def test_a_cloud_shows_its_camera_before_it_is_read():
    assert frame_of(serialize_message(cloud_message(np.ones((5, 3)), "wrist_camera"))) == b"wrist_camera"


@pytest.mark.parametrize("camera", [fixed(), fixed(nearer=0.02), fixed(width=48, height=36), wrist()])
def test_what_is_taken_away_in_view_is_cleared(camera):
    reader = watching(camera, [CARTON], DOWN)
    assert reader.distance(*CARTON_TOP) < 0.02 and not reader.trouble
    reader.look(camera, frames=6)
    assert reader.obstacles == ()


def test_what_passes_through_the_view_leaves_no_trail():
    camera = fixed()
    reader = watching(camera)
    for sideways in np.linspace(-1, 1, 60):
        reader.look(camera, [box([0.7, sideways, 0.3], [0.1, 0.1, 0.1])])
        assert abs(sideways + 0.2) > 0.3 or reader.distance(0.75, sideways, 0.3) < 0.01
    reader.look(camera, frames=4)
    assert reader.obstacles == ()


@pytest.mark.parametrize("step", [0.004, 0.1], ids=["slowly", "fast"])
def test_what_a_wrist_camera_looks_away_from_stays_until_it_looks_again(step):
    camera = wrist(width=64, height=48, shift=(0.014, 0.014, 0))
    reader = watching(camera, [CARTON], DOWN)
    top = np.array(CARTON_TOP) + 0.05 * np.array([[x, y, 0] for x in (-1, 0, 1) for y in (-1, 0, 1)])
    for turn in np.arange(0, 1.5, step):
        reader.pose = DOWN + turn * TURN
        reader.look(camera, [CARTON])
    reader.look(camera, frames=5)  # it is taken away meanwhile
    assert max(reader.distance(*each) for each in top) < 0.005 and not reader.trouble
    reader.pose = DOWN - 0.1 * TURN
    reader.look(camera, frames=8)
    assert min(reader.distance(*each) for each in top) > 0.1


def test_a_thin_pole_in_the_blind_range_stays_though_the_camera_is_off():
    pole, camera = (
        box([0.45, -0.25, 0.15], [0.015, 0.015, 0.3]),
        fixed(pose=looking([0.9, -0.25, 0.3], [0, -0.25, 0.2])),
    )
    reader = watching(camera, [pole])
    close = fixed(pose=looking([0.6, -0.25, 0.25], [0, -0.25, 0.2]), shift=(0.02, 0, 0))
    reader.settings = Reader(**close.parameters).settings
    reader.look(close, [pole], 10)
    assert max(reader.distance(0.45, -0.25, height) for height in (0.2, 0.25, 0.29)) < 0 and not reader.trouble


def test_what_is_hidden_stays():
    camera, screen = fixed(), box([0.85, -0.28, 0.4], [0.02, 0.5, 0.5])
    reader = watching(camera, [CARTON])
    reader.look(camera, [CARTON, screen], 10)
    assert reader.distance(*CARTON_TOP) < 0


def test_against_a_dark_background_it_takes_the_user_s_word():
    camera, lamp = fixed(pose=looking([1.2, -0.3, 0.3], [0.3, 0, 0.3]), walls=False), box([0.5, -0.3, 0.5], [0.1] * 3)
    reader = watching(camera, [lamp])
    reader.look(camera, frames=10)
    assert reader.distance(0.55, -0.3, 0.5) < 0
    reader.hear(forget=True)
    assert "no new cloud" in reader.trouble
    reader.look(camera)
    assert (reader.obstacles, reader.trouble) == ((), "")


@pytest.mark.parametrize(
    "camera",
    [
        fixed(nearer=0.02, noise=0.005, walls=False),
        fixed(shift=(0, -0.02, 0), walls=False),
        wrist(nearer=0.02, blind=0.03),
    ],
    ids=["nearer", "higher", "wrist"],
)
def test_an_ordinary_error_of_calibration_makes_no_obstacle_of_the_arm_or_the_table(camera):
    reader = watching(camera, pose=DOWN)
    for turn in np.linspace(0, 1, 20):
        reader.pose = DOWN + turn * TURN
        reader.look(camera)
        assert (reader.obstacles, reader.trouble) == ((), "")


@pytest.mark.parametrize("flaw", [{"nearer": 0.04}, {"nearer": 0.06}, {"shift": (0.05, 0, 0)}])
def test_a_worse_camera_is_named_and_has_a_parameter(flaw):
    assert "raise camera.error" in watching(fixed(**flaw)).trouble
    tolerant = watching(fixed(**flaw), **{"camera.error": 0.06})
    assert (tolerant.obstacles, tolerant.trouble) == ((), "")


def test_the_guard_s_margin_holds_the_arm_off_what_is_seen_too_far_away():
    reader = watching(fixed(nearer=-0.02), [CARTON])
    assert reader.distance(0.51, -0.25, 0.15) < reader.settings.guard.margin


def test_a_good_camera_sees_low_things_on_the_table():
    reader = watching(fixed(), [box([0.6, -0.25, 0.0125], [0.2, 0.2, 0.025])])
    assert reader.distance(0.6, -0.25, 0.025) < 0


def test_late_pictures_of_a_moving_arm_leave_no_ghosts_even_in_the_dark():
    camera = fixed(walls=False)
    reader, ghosts = watching(camera), 0
    for turn in np.arange(0, -1.5, -0.1):
        reader.pose = HOME + turn * TURN
        reader.cloud(camera.cloud([], reader.pose + 0.1 * TURN))
        ghosts += len(reader.obstacles)
    reader.look(camera, frames=2)
    assert ghosts and reader.obstacles == ()


def test_the_arm_once_mistaken_for_an_obstacle_is_not_remembered():
    reader, random, pose = Reader(), np.random.default_rng(0), HOME + 0.5
    reader.cloud(cloud_message(scene_points(gen3_lite(), (), pose, 50_000, random)))  # the joint states are late
    assert reader.obstacles
    reader.pose = pose
    reader.cloud(cloud_message(scene_points(gen3_lite(), (), pose, 50_000, random)))
    assert reader.obstacles == ()


class TestWithNoKnownViewpoint:
    @staticmethod
    def look(reader, camera, boxes, frames, lost=None):
        for _ in range(frames):
            turn, origin = camera.placement(reader.pose)
            points = camera.points(boxes, reader.pose) @ turn.T + origin
            reader.cloud(cloud_message(points[~lost(points)] if lost else points))

    def test_what_vanishes_before_a_still_arm_and_bares_the_table_is_cleared(self):
        reader = Reader()
        self.look(reader, fixed(), [CARTON], 5)
        assert reader.distance(*CARTON_TOP) < 0
        self.look(reader, fixed(), [], 3)
        assert reader.obstacles == ()

    def test_what_only_stops_giving_returns_stays(self):
        reader = Reader()
        self.look(reader, fixed(), [CARTON], 5)
        self.look(reader, fixed(), [CARTON], 5, lambda points: points[:, 2] > 0.01)
        assert reader.distance(*CARTON_TOP) < 0

    def test_what_vanishes_as_the_arm_moves_stays(self):
        reader = Reader()
        self.look(reader, fixed(), [CARTON], 5)
        reader.pose = HOME + 0.1 * TURN
        self.look(reader, fixed(), [], 5)
        assert reader.distance(*CARTON_TOP) < 0

    def test_the_parameters_can_say_where_the_camera_is(self):
        reader = Reader(**fixed(frame="base_link").parameters)
        self.look(reader, fixed(), [CARTON], 5)
        assert reader.distance(*CARTON_TOP) < 0
        reader.pose = HOME + 0.1 * TURN
        self.look(reader, fixed(), [], 5)
        assert reader.obstacles == ()


def test_a_cloud_that_cannot_be_used_stops_the_arm_and_removes_nothing():
    camera = fixed()
    reader, good = watching(camera, [CARTON]), camera.points([], HOME)
    before, specks = reader.obstacles, np.where(np.arange(len(good))[:, None] < 4, 1.0, good * np.nan)
    short, huge, integers, old, negative = (cloud_message(good, "camera") for _ in range(5))
    short.width, huge.width, integers.fields[0].datatype = len(good) + 1, 3_000_000, PointField.UINT16
    old.header.stamp.sec, negative.header.stamp.sec = 50, -5
    flawed = [
        (good[:0], "is empty"),
        (good * np.nan, "no valid point"),
        (np.zeros((99, 3)), "no valid point"),
        (specks, "only 4 valid points"),
        (good * 1000, "millimetres"),
        (good * 100, "millimetres"),
        (good * 1e30, "millimetres"),
        (good / 1000, "covered"),
    ]
    for cloud, reason in [
        *((cloud_message(points, "camera"), reason) for points, reason in flawed),
        (short, "less data"),
        (huge, "the limit is 2500000"),
        (integers, "as floats"),
        (old, "s ago"),
        (negative, "s ago"),
    ]:
        for _ in range(3):
            reader.hear(topics.POINTS, cloud)
        assert reason in reader.trouble
        assert reader.obstacles == before
    reader.hear(topics.POINTS, cloud_message(good[:0], ""))
    reader.look(camera, [CARTON])
    assert not reader.trouble


def test_the_arm_waits_for_every_camera_that_it_was_told_of():
    reader = Reader(**fixed().parameters, **{"camera.others": "base_link"})
    reader.markers()
    assert "from the camera in 'camera'" in reader.trouble
    reader.look(fixed())
    assert "from the camera in 'base_link', only from 'camera'" in reader.trouble
    reader.cloud(cloud_message(scene_points(gen3_lite(), (), HOME, 5000, np.random.default_rng(0))))
    assert not reader.trouble
    reader.look(fixed(frame="unplaced"))
    assert "in the frame 'unplaced'" in reader.trouble and "camera.frame" in reader.trouble
