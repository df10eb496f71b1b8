"""Policies that the nodes cannot call in their tick: one that is a node with a camera, and one that is slow."""

import subprocess
import sys
import time

import numpy as np
from command_line import open_scene
from policies import python_policy
from sensor_msgs.msg import Image
from support import ROOT

from apg_ros.ros import topics
from apg_ros.ros.system import running, simulation

# The example's node, with a chunk that turns the base in place of LeRobot's.
BRIDGE = """
import numpy as np, rclpy, runpy, sys
serve = runpy.run_path(sys.argv[1])["serve"]
rclpy.init()
serve(lambda state, image: state + np.outer(np.arange(1, 21), [0.01 * image[0, 0, 0], 0, 0, 0, 0, 0]), fps=10)
"""


def test_the_bridge_s_chunks_are_followed_until_cancelled_or_the_camera_stops(probe, tmp_path):
    images = probe.node.create_publisher(Image, "image", 1)
    picture = Image(height=2, width=2, step=6, encoding="rgb8", data=[1] * 12)
    camera = probe.node.create_timer(0.1, lambda: images.publish(picture))
    nodes = simulation(open_scene(tmp_path), ROOT / "examples/policy/trajectory.yaml", send_goal=False)
    words = [
        sys.executable,
        "-c",
        BRIDGE,
        ROOT / "examples/lerobot_bridge.py",
        "--ros-args",
        "-r",
        f"__ns:=/{probe.namespace}",
    ]

    def turning():
        return probe.last(topics.JOINT_STATES).velocity[0]

    with running(nodes, probe.namespace) as processes, subprocess.Popen(words) as bridge:
        try:
            probe.meet(*processes)
            probe.wait_for(lambda: probe.says("following the policy's trajectory") and turning() > 0.08)
            assert probe.call("apg_adapter/cancel").success
            probe.wait_for(lambda: probe.says("ignored, since they were cancelled") and turning() < 1e-6)
            camera.cancel()
            time.sleep(2.2)
            camera.reset()
            probe.wait_for(lambda: turning() > 0.08)
            camera.cancel()
            probe.wait_for(lambda: probe.says("has run out") and abs(turning()) < 1e-6, 4)
        finally:
            bridge.kill()


def test_a_policy_slower_than_the_tick_leaves_the_commands_at_their_rate(probe, tmp_path):
    reach = f"import runpy, time\nreach = runpy.run_path('{ROOT}/examples/policy/resolved_rate.py')['act']\n"
    source = reach + "def act(x): time.sleep(0.03); return reach(x)"
    policy = python_policy(tmp_path, source, observation=["joint_position", "goal_position"])
    with running(simulation(open_scene(tmp_path), policy), probe.namespace):
        probe.wait_for(lambda: probe.status in ("arrived", "blocked", "fault"), 90)
    assert probe.status == "arrived" and "moving: the policy alone" in probe.diagnostics()
    times, commands = probe.commands()
    assert np.median(np.diff(times[commands.any(axis=1)])) < 0.028  # a tick that waited for it would take 0.03 s
