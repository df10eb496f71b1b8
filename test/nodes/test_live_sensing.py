"""Cameras and detectors that fail in ordinary ways, through the topics of the real nodes."""

import threading
from dataclasses import replace

import numpy as np
import pytest
from builtin_interfaces.msg import Duration
from depth_camera import DepthCamera, box, looking
from live_support import OPEN, expect, hear, running_cell, speed, tune
from sensor_msgs.msg import PointCloud2
from visualization_msgs.msg import Marker, MarkerArray

from apg_ros.arm.geometry import clearance
from apg_ros.arm.kinematics import tool_position
from apg_ros.arm.robot import gen3_lite
from apg_ros.arm.world import build_world
from apg_ros.bench.camera import cloud_message
from apg_ros.bench.live.feed import quiet
from apg_ros.ros import topics
from apg_ros.ros.markers import obstacle_markers

FIXED = DepthCamera(looking([1.1, -0.5, 0.7], [0.3, -0.1, 0.3]), width=80, height=60, nearer=0.02)
WRIST = DepthCamera([0.0, 0.06, -0.08, 0.0, 0.0, 0.0], "tool_frame", width=64, height=48, nearer=0.02)
HOME, GOAL = OPEN.scene.start, OPEN.scene.goal
ON_THE_GOAL = box(GOAL - np.array([0, 0, 0.06]), [0.2, 0.2, 0.12])  # its top is where the camera sees it


class Sensors:
    """At 10 Hz: a camera, whose points pass through ``flaw``, and a detector, which is silent while it has no array."""

    def __init__(self, cell):
        self.cell, self.camera, self.boxes, self.flaw, self.detected = cell, FIXED, [], None, None
        self.shown, self.closed = [], threading.Event()
        self._clouds = cell.create_publisher(PointCloud2, topics.POINTS, 2)
        self._markers = cell.create_publisher(MarkerArray, topics.OBSTACLES, 10, event_callbacks=quiet())
        cell.create_subscription(MarkerArray, topics.OBEYED, self._on_picture, topics.LATCHED)
        self.thread = threading.Thread(target=self._run, daemon=True)
        self.thread.start()

    def _on_picture(self, picture):
        self.shown = [each for each in picture.markers if each.action == Marker.ADD]

    def _run(self):
        while not self.closed.wait(0.1):
            if (detected := self.detected) is not None:
                self._markers.publish(detected)
            if (camera := self.camera) and self.cell.record.states:
                stamp = self.cell.get_clock().now().to_msg()
                points, flaw = camera.points(self.boxes, self.cell.feed.pose), self.flaw
                cloud = cloud_message(flaw(points) if flaw else points, camera.frame)
                cloud.header.stamp = stamp
                self._clouds.publish(cloud)


@pytest.fixture(scope="module")
def shared():
    with running_cell(prepare=lambda cell: setattr(cell, "sensors", Sensors(cell)), **FIXED.parameters) as cell:
        try:
            yield cell
        finally:
            cell.sensors.closed.set()
            cell.sensors.thread.join()


@pytest.fixture
def cell(shared):
    return shared


def begin(cell, camera, boxes=(), start=HOME):
    """With the arm at rest, and nothing known but what the camera shows."""
    sensors = cell.sensors
    sensors.camera, sensors.boxes, sensors.flaw, sensors.detected = camera, boxes, None, None
    tune(cell, camera.parameters)
    cell.place(replace(OPEN, document=OPEN.document | {"start": list(start)}))
    cell.feed.case = None
    cell.call("forget")
    cell.wait(0.3)
    hear(cell, "no goal")
    expect(cell, lambda: bool(sensors.shown) == bool(boxes))
    return sensors


def stands_still(cell):
    return speed(cell) < 1e-3 and not any(command.any() for _, command in cell.record.commands)


def test_a_blinded_camera_frees_nothing_and_one_that_sees_through_does(cell):
    sensors = begin(cell, FIXED, [ON_THE_GOAL])
    cell.aim(GOAL)
    hear(cell, "blocked")
    for flaw, words in (lambda points: points[:0], "is empty"), (lambda points: 1000 * points, "millimetres"):
        sensors.flaw = flaw
        hear(cell, words)
    sensors.camera = None
    cell.wait(0.3)
    assert stands_still(cell) and sensors.shown
    sensors.camera, sensors.flaw, sensors.boxes = FIXED, None, []
    expect(cell, lambda: not sensors.shown)
    cell.call("clear_fault")
    cell.aim(GOAL + np.array([0, 0, 0.01]))
    hear(cell, "arrived")


def test_a_wrist_camera_s_carton_is_not_hit_on_the_way_back(cell):
    carton = box([0.45, -0.25, 0.13], [0.1, 0.1, 0.26])
    above = np.array([-0.31, -0.67, 0.07, -1.64, -2.11, 0])
    sensors = begin(cell, WRIST, [carton], above)
    poses = []
    for goal in [0.3, 0.2, 0.3], [0.25, -0.45, 0.25]:
        record = cell.aim(np.array(goal))
        expect(cell, lambda record=record: record.said and cell.saying.startswith("arrived"), 60)
        poses += [reading.position for _, reading in record.states]
        assert sensors.shown
    assert clearance(build_world(gen3_lite(), [carton]), np.array(poses), 0.1)[0].min() > 0
    assert tool_position(build_world(gen3_lite()), np.array(poses[-1:]))[0][0] == pytest.approx(goal, abs=0.03)


def test_a_dead_detector_frees_nothing_and_a_live_one_does(cell):
    sensors = begin(cell, FIXED)
    boxes = obstacle_markers([ON_THE_GOAL, box([-0.5, 0.5, 0.1], [0.1, 0.1, 0.1])])
    for marker in boxes.markers:
        marker.id, marker.lifetime = 0, Duration(nanosec=500_000_000)
    boxes.markers.append(Marker(type=Marker.TEXT_VIEW_FACING, text="box"))
    sensors.detected = boxes
    expect(cell, lambda: len(sensors.shown) == 2)
    cell.aim(GOAL)
    hear(cell, "blocked")
    sensors.detected = None
    hear(cell, "its publisher has fallen silent")
    assert stands_still(cell) and len(sensors.shown) == 2
    sensors.detected = MarkerArray()
    expect(cell, lambda: not sensors.shown)


def test_the_arm_waits_for_a_camera_that_it_was_told_of_and_names_a_bad_one(cell):
    sensors = begin(cell, FIXED)
    tune(cell, {"camera.others": "overhead"})
    cell.aim(GOAL)
    hear(cell, "from the camera in 'overhead'")
    assert stands_still(cell)
    cell.call("reset")
    tune(cell, {"camera.others": ""})
    sensors.camera = replace(FIXED, nearer=0.05)
    hear(cell, "raise camera.error")
