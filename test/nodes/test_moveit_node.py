"""The real ``moveit_scene`` process, between stand-ins for MoveIt's scene service and for ``moveit_py``."""

import json
import os
import signal
import subprocess
import time
from importlib.util import find_spec

import numpy as np
import pytest
from geometry_msgs.msg import Point, PointStamped
from planning_scenes import octree, pose, primitive, scene, thing
from std_msgs.msg import Float64MultiArray, String
from std_srvs.srv import Trigger
from support import POLICY, ROOT, SCENE
from visualization_msgs.msg import MarkerArray

from apg_ros.arm.obstacle import Obstacle
from apg_ros.arm.robot import gen3_lite
from apg_ros.ros import topics
from apg_ros.ros.frames import Frames
from apg_ros.ros.marker_scene import MarkerScene, Report
from apg_ros.ros.markers import obstacle_markers
from apg_ros.ros.system import NodeSpec, running

POLE = thing("pole", primitive(3, 0.5, 0.02), at=pose((-0.5, 0.4, 0.55)), frame="floor")
CUP = thing("cup", primitive(2, 0.03), at=pose((0, 0, 0.01)), frame="tool_frame")


class MoveGroup:
    """Serves ``scene``, which a test may change at any time."""

    def __init__(self, probe, log):
        self.scene, self.probe, self.log = scene(POLE), probe, log
        self.service = probe.node.create_service(Trigger, "the_scene", self.answer)
        probe.record(MarkerArray, topics.OBSTACLES, topics.LATCHED)
        probe.record(String, topics.OBSTACLES_ALIVE)
        probe.record(Float64MultiArray, topics.PLAN)

    def answer(self, _, reply):
        reply.message = json.dumps(self.scene, default=vars)
        return reply

    def node(self, **parameters):
        return NodeSpec("moveit_scene", {"scene_service": "the_scene", **parameters})

    def seen(self):
        """What an adapter would have made of all the markers so far."""
        markers = MarkerScene(Frames(gen3_lite()))
        for _, message in list(self.probe.heard[topics.OBSTACLES]):
            markers.update([Report(message.markers, 0.0)])
        obstacles, trouble = markers.obstacles(0.0)
        return [(each.name, each.position.round(3).tolist(), each.held) for each in obstacles], trouble


@pytest.fixture
def move_group(probe, monkeypatch, tmp_path):
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "test/helpers/stand_ins"), prepend=os.pathsep)
    monkeypatch.setenv("MOVEIT_LOG", str(tmp_path / "plans"))
    return MoveGroup(probe, tmp_path / "plans")


def test_the_obstacles_follow_the_scene_and_are_vouched_for_while_it_is_served(probe, move_group):
    with running([move_group.node()], probe.namespace):
        probe.wait_for(lambda: move_group.seen() == ([("pole", [-0.5, 0.4, 0.25], False)], ""))
        time.sleep(0.4)
        assert len(probe.heard[topics.OBSTACLES]) == 1
        move_group.scene = scene(thing("pole", *POLE.primitives, at=pose((0.1, 0.4, 0.25)), frame="world"), held=[CUP])
        probe.wait_for(lambda: move_group.seen()[0] == [("pole", [0.1, 0.4, 0.25], False), ("cup", [0, 0, 0.01], True)])
        move_group.scene = scene(octomap=octree({(10, 0, 20, 1): 2.0}, binary=False))
        probe.wait_for(lambda: move_group.seen() == ([("MoveIt's octomap", [0.21, 0.01, 0.41], False)], ""))
        move_group.scene = scene(octomap=[1])
        probe.wait_for(lambda: "octomap" in move_group.seen()[1])
        move_group.scene = scene()
        probe.wait_for(lambda: move_group.seen() == ([], ""))
        assert probe.wait_for(lambda: probe.last(topics.OBSTACLES_ALIVE)).data == "moveit_scene"
        probe.node.destroy_service(move_group.service)
        gone = time.monotonic()
        probe.wait_for(lambda: probe.says("is MoveIt running", "moveit_scene"))
        time.sleep(1)
        assert probe.heard[topics.OBSTACLES_ALIVE][-1][0] < gone + 0.7


def test_plans_clear_every_obstacle_and_neither_stall_nor_crash_the_node(probe, move_group, monkeypatch):
    monkeypatch.setenv("MOVEIT_FAILURES", "1")
    move_group.scene = scene(POLE, held=[CUP])
    box = Obstacle("box", "box", np.array([0.5, 0.0, 0.1]), np.array([0.1, 0.2, 0.3]))
    probe.node.create_publisher(MarkerArray, topics.OBSTACLES, topics.LATCHED).publish(obstacle_markers((box,)))
    requests = probe.node.create_publisher(Float64MultiArray, topics.PLAN_REQUEST, 1)

    def ask(ends):
        probe.heard[topics.PLAN].clear()
        requests.publish(topics.vector_message(np.array(ends)))
        return np.reshape(probe.wait_for(lambda: probe.last(topics.PLAN), 20).data, (-1, 6))

    ends = [[0.1, 0.2, 0.3, 0.4, 0.5, 0.6], [0, 0, 2.618, 0, 0, 0]]
    with running([move_group.node(**{"cell.table_height": -0.1})], probe.namespace) as processes:
        probe.wait_for(lambda: requests.get_subscription_count() and len(probe.heard[topics.OBSTACLES_ALIVE]) > 20)
        probe.meet("moveit_scene")
        since = time.monotonic()
        assert ask(ends)[[0, -1]] == pytest.approx(np.array([ends[0], [0, 0, 2.61, 0, 0, 0]]))
        beats = [when for when, _ in probe.heard[topics.OBSTACLES_ALIVE] if when > since]
        assert np.diff([since, *beats, time.monotonic()]).max() < 0.5  # a plan holds its GIL for longer

        roomy, tighter = map(json.loads, move_group.log.read_text().splitlines())
        assert roomy["tool_frame"] == [[2, [0.03], [0, 0, 0.01]]]
        for asked, padding in (roomy, 0.035), (tighter, 0.017):
            pole, board, table = asked["base_link"]
            assert pole == [3, pytest.approx([0.5 + 2 * padding, 0.02 + padding]), pytest.approx([-0.5, 0.4, 0.25])]
            assert board == [1, pytest.approx(box.size + 2 * padding), box.position.tolist()]
            assert table[2][2] + table[1][2] / 2 == pytest.approx(-0.1 + padding)

        assert not len(ask([np.nan] * 12))
        os.kill(roomy["process"], signal.SIGKILL)
        assert not len(ask(ends)) and not len(ask(ends))
        assert processes["moveit_scene"].poll() is None


def test_the_arm_stops_if_the_process_dies(probe, move_group):
    nodes = [
        NodeSpec("apg_adapter", {"policy": str(POLICY), "enabled": True, "obstacle_sources": "moveit_scene"}),
        NodeSpec("sim_arm", {"scene": str(SCENE)}),
        move_group.node(),
    ]
    goal = PointStamped(point=Point(x=0.3, y=0.3, z=0.5))
    goals = probe.node.create_publisher(PointStamped, topics.GOAL, topics.LATCHED)
    with running(nodes, probe.namespace) as processes:
        probe.meet(*processes)
        probe.wait_for(lambda: probe.says("no goal"))
        goals.publish(goal)
        probe.wait_for(lambda: probe.commands(time.monotonic() - 0.05)[1].any())
        processes["moveit_scene"].kill()
        killed = time.monotonic()
        probe.wait_for(lambda: probe.says("stale"), 5)
        time.sleep(0.5)
        times, commands = probe.commands(killed)
        stopped = times[~commands.any(axis=1)][0]
        print(f"stopped after {1000 * (stopped - killed):.0f} ms")
        assert stopped - killed < 0.2 and not commands[times >= stopped].any()


@pytest.mark.skipif(bool(find_spec("moveit_msgs")), reason="MoveIt is installed")
def test_without_moveit_the_node_says_what_to_install(monkeypatch):
    monkeypatch.setenv("ROS_DISTRO", "kilted")
    ended = subprocess.run(NodeSpec("moveit_scene").command(), capture_output=True, text=True, timeout=60)
    assert ended.returncode == 1
    assert "apt install ros-kilted-moveit" in ended.stderr and "Traceback" not in ended.stderr
