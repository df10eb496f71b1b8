"""A policy that is a ROS node of its own, and goals with an orientation, through real processes."""

import subprocess
import sys
import time

import numpy as np
import pytest
from bare_adapter import HOME, bare_adapter
from geometry_msgs.msg import Pose, PoseStamped, Quaternion
from pose_policy import pose_policy
from std_msgs.msg import Float64MultiArray, Header
from support import ROOT
from visualization_msgs.msg import MarkerArray

from apg_ros.arm.kinematics import link_frames, tool_position
from apg_ros.arm.robot import gen3_lite
from apg_ros.arm.rotations import quaternion_from_rotation
from apg_ros.arm.world import build_world
from apg_ros.policy.policy import Goal, Policy
from apg_ros.ros import topics
from apg_ros.ros.markers import point

CONTROLLER = ROOT / "examples/policy/resolved_rate.py"
GOAL = Goal(np.array([0.1, -0.45, 0.3]), np.array([0.0, 1, 0, 0]))


def fit_policy(folder, *command):
    words = [sys.executable, "-m", "apg_ros.cli", "fit-policy", "--out", folder, "--samples", "3000", "--", *command]
    return subprocess.run(words, capture_output=True, text=True)


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fitted")
    done = fit_policy(folder, sys.executable, CONTROLLER)
    assert done.returncode == 0, done.stdout + done.stderr
    return folder / "policy.yaml"


LATE_NODE = """
import time
import resolved_rate
act, calls = resolved_rate.act, []
def late(observations):
    calls.append(None)
    time.sleep(0.5 if len(calls) % 100 == 20 else 0.003)  # the joint states queue up, and the goal overtakes them
    return act(observations)
resolved_rate.act = late
resolved_rate.main()
"""
ASKER = """
import sys
import numpy as np
import resolved_rate
from apg_ros.ros.policy_query import query_policy
states = np.random.default_rng(0).uniform(-0.5, 0.5, (40, 15))
with query_policy([sys.executable, "-c", sys.argv[1]], "policy/commands") as ask:
    answers = ask(states)
np.testing.assert_allclose(answers, resolved_rate.act(np.delete(states, np.s_[6:12], axis=1)))
"""


def test_a_node_that_falls_behind_is_not_misheard():
    words = [sys.executable, "-c", ASKER, LATE_NODE]
    done = subprocess.run(words, cwd=CONTROLLER.parent, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_a_node_that_ends_is_reported(tmp_path):
    done = fit_policy(tmp_path, sys.executable, "-c", "exit(3)")
    assert done.returncode == 2
    assert "ended, with the status 3" in done.stderr


def test_the_topic_drives_and_silence_or_a_stranger_stops_the_arm(probe, fitted):
    true, sent, mode = Policy(CONTROLLER.with_suffix(".yaml")), [], ["silent"]
    publisher = probe.node.create_publisher(Float64MultiArray, "policy/commands", 1)

    def says(words):
        probe.wait_for(lambda: probe.says(words))

    with bare_adapter(probe, policy=str(fitted), enabled=True) as (arm, _):

        def publish():
            action = true.act(arm.position[None], arm.velocity[None], GOAL, arm.position[None])[0]
            sent.append({"true": action, "stranger": action + np.eye(6)[5], "short": action[:5]}.get(mode[0]))
            if sent[-1] is not None:
                publisher.publish(topics.vector_message(sent[-1]))

        probe.node.create_timer(0.025, publish)
        arm.obstacles.publish(MarkerArray())
        says("the policy is silent on 'policy/commands'")
        mode[0] = "short"
        says("must publish six finite numbers")
        mode[0] = "true"
        arm.aim(*GOAL.position)
        probe.wait_for(lambda: probe.status == "moving" and np.abs(arm.velocity).max() > 0.05)
        mode[0] = "silent"
        says("the policy is silent")
        held = time.monotonic() + 0.1
        probe.wait_for(lambda: len(probe.commands(held)[1]) > 5)
        assert not probe.commands(held)[1].any()
        mode[0] = "true"
        probe.wait_for(lambda: probe.status == "arrived")
        assert "moving: the policy alone" in probe.diagnostics()
        desired = {tuple(action) for action in sent if action is not None}
        assert any(tuple(command) in desired for command in probe.commands()[1] if command.any())
        mode[0] = "stranger"
        arm.aim(0.3, -0.2, 0.3)
        says("is unlike its stand-in")
        probe.wait_for(lambda: probe.status == "fault")


def test_a_goal_pose_gives_the_policy_its_orientation(probe, tmp_path):
    poses = probe.node.create_publisher(PoseStamped, topics.GOAL_POSE, topics.LATCHED)
    world, end = build_world(gen3_lite()), HOME + np.array([-0.3, 0.1, 0, 0.2, 0, 0.5])

    def turn_at(pose):
        return link_frames(world, pose[None])[0, -1, :, :3] @ gen3_lite().tool[:, :3]

    def aim(w, x=0.0, y=0.0, z=0.0, frame=""):
        position = point(tool_position(world, end[None])[0][0])
        pose = Pose(position=position, orientation=Quaternion(w=w, x=x, y=y, z=z))
        poses.publish(PoseStamped(header=Header(frame_id=frame), pose=pose))

    with bare_adapter(probe, policy=str(pose_policy(tmp_path)), enabled=True) as (arm, _):
        arm.obstacles.publish(MarkerArray())
        aim(*quaternion_from_rotation(turn_at(end)).tolist())
        probe.wait_for(lambda: probe.status == "arrived")
        assert turn_at(arm.position) == pytest.approx(turn_at(end), abs=0.05)
        for frame, w, words in ("", 0.0, "must have length 1"), ("camera", 1.0, "publish it in 'base_link'"):
            aim(w, frame=frame)
            probe.wait_for(lambda words=words: probe.says(words) and not arm.velocity.any())
