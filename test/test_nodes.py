"""The real node processes, watched and prodded from this one."""

import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
import rclpy
import yaml
from geometry_msgs.msg import PointStamped
from plant import Plant, dithered_ramps
from rcl_interfaces.srv import DescribeParameters
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.time import Time
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, Header, String
from support import POLICY, SCENE
from visualization_msgs.msg import MarkerArray

from apg_ros.files.scene import load_scene
from apg_ros.nodes import topics
from apg_ros.nodes.markers import point
from apg_ros.system import NodeSpec, running, simulation

JOINTS = [f"joint_{number}" for number in range(1, 7)]
HOME = np.array([0, -0.28, 1.309, 0, -1.047, 0])
BEST_EFFORT = QoSProfile(depth=5, reliability=ReliabilityPolicy.BEST_EFFORT)


def test_the_demo_adapts_over_ros_and_the_judge_agrees(judge, tmp_path):
    done = subprocess.run(
        [sys.executable, "-m", "apg_ros.cli", "demo", "--out", tmp_path], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "before, the policy alone: CONTACT" in done.stdout
    assert "after, the adapted policy: arrives" in done.stdout
    assert "Learning curve" in (tmp_path / "report.html").read_text()
    assert judge.Judge(yaml.safe_load(SCENE.read_text()))(*judge.read_motion(tmp_path / "motion.csv")).solved


def test_what_is_saved_needs_no_new_learning_and_practice_ends_at_the_goal(probe, tmp_path):
    nodes = simulation(SCENE, POLICY, str(tmp_path))
    with running(nodes, probe.namespace):
        probe.wait_for(lambda: probe.status == "arrived")
        assert "waiting: learning a way" in probe.diagnostics()
        assert probe.call("apg_adapter/save").success
    probe.heard.clear()
    with running(nodes, probe.namespace):
        probe.wait_for(lambda: probe.status == "arrived")
        assert "waiting: learning a way" not in probe.diagnostics()
        # A planner that answers the first request with a way that also turns the last joint, and fails the second.
        began, way = len(probe.motion()[1]), probe.motion()[1][::-5].copy()
        way[-1, 5] += 0.4
        answers, plans = [way, way[:0]], probe.node.create_publisher(Float64MultiArray, topics.PLAN, 1)
        probe.node.create_subscription(
            Float64MultiArray, topics.PLAN_REQUEST, lambda _: plans.publish(topics.vector_message(answers.pop(0))), 1
        )
        probe.wait_for(
            lambda: (
                plans.get_subscription_count()
                and probe.node.count_publishers(f"/{probe.namespace}/{topics.PLAN_REQUEST}")
            )
        )
        assert probe.call("apg_adapter/practise").success
        probe.wait_for(lambda: "moving: going back to the start" in probe.diagnostics())
        probe.wait_for(lambda: probe.status == "arrived", 150)
    from_start = np.abs(probe.motion()[1][began:] - load_scene(SCENE).start).max(axis=1)
    visits = np.flatnonzero(from_start < 0.02)
    assert not answers
    assert np.abs(probe.motion()[1][began:] - way[-1]).max(axis=1).min() < 0.15
    assert from_start[visits[0] : visits[-1]].max() > 0.5  # it was at the start twice, with a reach between
    assert not probe.heard[topics.CONTACTS]


@contextmanager
def bare_adapter(probe, **parameters):
    """``apg_adapter`` alone, with an arm of the test's own that it hears of in a jumbled order, beside a finger."""
    arm, order = Plant(), [3, 0, 5, 1, 4, 2]
    arm.reset(HOME)
    arm.late = 0.0
    arm.silent, states = False, probe.node.create_publisher(JointState, topics.JOINT_STATES, BEST_EFFORT)

    def tick():
        if command := probe.last(topics.COMMANDS):
            arm.command(command.data)
        arm.advance(0.025)
        if not arm.silent:
            names = [JOINTS[index] for index in order] + ["right_finger_bottom_joint"]
            position, velocity = ([*values[order].tolist(), 0.0] for values in (arm.position, arm.velocity))
            stamp = Time(seconds=time.time() - arm.late).to_msg() if arm.late else Time().to_msg()
            states.publish(JointState(header=Header(stamp=stamp), name=names, position=position, velocity=velocity))

    probe.node.create_timer(0.025, tick)
    goals = probe.node.create_publisher(PointStamped, topics.GOAL, 1)
    arm.aim = lambda *position: goals.publish(PointStamped(point=point(position)))
    arm.obstacles = probe.node.create_publisher(MarkerArray, topics.OBSTACLES, BEST_EFFORT)
    with running([NodeSpec("apg_adapter", {"policy": str(POLICY), **parameters})], probe.namespace) as processes:
        probe.wait_for(
            lambda: probe.status and goals.get_subscription_count() > 1 and arm.obstacles.get_subscription_count()
        )
        yield arm, processes["apg_adapter"]


def set_off(probe, arm, goal=(0.1, -0.45, 0.3)):
    arm.obstacles.publish(MarkerArray())
    arm.aim(*goal)
    probe.wait_for(lambda: probe.status == "moving" and np.abs(arm.velocity).max() > 0.15)


def test_it_moves_only_when_enabled_informed_and_given_a_fresh_goal(probe):
    with bare_adapter(probe) as (arm, _):
        arm.aim(0.1, -0.45, 0.3)
        probe.wait_for(lambda: "not enabled" in probe.diagnostics()[-1] if probe.diagnostics() else False)
        assert probe.set("apg_adapter", "enabled", True).successful
        probe.wait_for(lambda: "no word on obstacles" in probe.diagnostics()[-1])
        arm.obstacles.publish(MarkerArray())
        probe.wait_for(lambda: probe.diagnostics()[-1] == "waiting: no goal")
        assert not probe.commands()[1].any()
        set_off(probe, arm)
        probe.wait_for(lambda: probe.status == "arrived")


def test_parameters_are_described_checked_and_live(probe):
    with bare_adapter(probe, enabled=True) as (arm, _):
        request = DescribeParameters.Request(names=["guard.margin"])
        (margin,) = probe.call("apg_adapter/describe_parameters", DescribeParameters, request).descriptors
        assert "Unit: m" in margin.description
        assert margin.floating_point_range[0].to_value == 0.2
        for name, bad in (
            ("guard.margin", 5.0),
            ("guard.margin", 5),
            ("cost.goal", "high"),
            ("guard.margin", float("nan")),
        ):
            verdict = probe.set("apg_adapter", name, bad)
            assert not verdict.successful
            assert name in verdict.reason
        assert probe.set("apg_adapter", "cost.obstacle", 1).successful
        set_off(probe, arm)
        probe.wait_for(lambda: np.abs(probe.commands()[1]).max() > 0.4)
        assert probe.set("apg_adapter", "reach.speed_scale", 0.1).successful
        time.sleep(1.5)
        slowed = time.monotonic()
        probe.wait_for(lambda: np.abs(probe.commands(slowed)[1]).sum() > 2)
        assert np.abs(probe.commands(slowed)[1]).max() < 0.16


def test_a_short_loss_of_input_holds_the_arm_and_a_long_one_latches(probe):
    with bare_adapter(probe, enabled=True) as (arm, _):
        set_off(probe, arm)
        arm.silent, lost = True, time.monotonic()
        time.sleep(0.8)
        assert len(probe.commands(lost + 0.2)[1]) > 10
        assert not probe.commands(lost + 0.2)[1].any()
        arm.silent = False
        probe.wait_for(lambda: probe.status == "moving")
        arm.silent = True
        probe.wait_for(lambda: probe.status == "fault")
        arm.silent, back = False, time.monotonic()
        time.sleep(0.7)
        assert not probe.commands(back)[1].any()
        set_off(probe, arm, (0.4, 0.2, 0.3))


def test_joint_states_that_come_late_hold_the_arm(probe):
    with bare_adapter(probe, enabled=True) as (arm, _):
        set_off(probe, arm)
        arm.late, began = 0.5, time.monotonic()
        probe.wait_for(lambda: probe.status == "fault")
        assert not probe.commands(began + 0.25)[1].any()


def test_a_latched_past_does_not_override_what_came_after_it(probe):
    sender = probe.node.create_publisher(
        String, "words", QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    )
    for word in "abc":
        sender.publish(String(data=word))
    listener, built, replaced = rclpy.create_node("listener", namespace=probe.namespace), [], []
    topics.listen(listener, String, "words", lambda message: built.append(message.data))
    topics.latest(listener, String, "words", lambda message, _: replaced.append(message.data))
    probe.wait_for(lambda: sender.get_subscription_count() == 8)
    sender.publish(String(data="d"))
    time.sleep(0.3)
    for _ in range(60):
        rclpy.spin_once(listener, timeout_sec=0.01)
    listener.destroy_node()
    assert set(built) == set("abcd")
    assert built[-1] == replaced[-1] == "d"
    assert replaced == sorted(replaced)


def children(process):
    return [
        int(word) for file in Path(f"/proc/{process.pid}/task").glob("*/children") for word in file.read_text().split()
    ]


def alive(number):
    status = Path(f"/proc/{number}/stat")
    return status.exists() and status.read_text().rpartition(")")[2].split()[0] != "Z"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGQUIT])
def test_its_last_word_is_zeros(probe, number):
    with bare_adapter(probe, enabled=True) as (arm, process):
        set_off(probe, arm)
        helpers = children(process)
        process.send_signal(number)
        assert process.wait(20) == 0
        probe.wait_for(lambda: not probe.commands()[1][-1].any(), 1)
        probe.wait_for(lambda: helpers and not any(map(alive, helpers)), 10)


def test_an_arm_that_does_not_obey_is_a_fault(probe):
    with bare_adapter(probe, enabled=True) as (arm, _):
        arm.gain = 0.0
        arm.obstacles.publish(MarkerArray())
        arm.aim(0.1, -0.45, 0.3)
        probe.wait_for(lambda: probe.status == "fault")
        probe.wait_for(lambda: "is not following its commands" in probe.diagnostics()[-1])
        assert 0 < probe.commands()[1].any(axis=1).sum() < 80


def test_a_bad_parameter_file_or_policy_ends_the_node_with_one_message(tmp_path):
    (tmp_path / "params.yaml").write_text("/**:\n  ros__parameters:\n    guard:\n      margn: 0.01\n")
    (tmp_path / "own.yaml").write_text("/**:\n  ros__parameters:\n    obstacle_source: camera\n")
    for policy, params_file, message in (
        (POLICY, tmp_path / "params.yaml", "did you mean 'guard.margin'"),
        (POLICY, tmp_path / "own.yaml", "did you mean 'obstacle_sources'"),
        (SCENE, "", "unknown key"),
    ):
        command = NodeSpec("apg_adapter", {"policy": str(policy)}).command("lone", str(params_file))
        done = subprocess.run(command, capture_output=True, text=True, timeout=60)
        assert done.returncode == 2
        assert message in done.stderr
        assert "Traceback" not in done.stderr


def test_koopman_model_learns_another_arm_from_the_topics(probe):
    arm, commands = Plant(delay=7, gain=0.7, lag=0.05), iter(dithered_ramps(12))
    states = probe.node.create_publisher(JointState, topics.JOINT_STATES, 10)
    sent = probe.node.create_publisher(Float64MultiArray, topics.COMMANDS, 10)
    probe.record(Float64MultiArray, topics.DF_DU)
    with running([NodeSpec("koopman_model")], probe.namespace):
        probe.wait_for(lambda: probe.last(topics.DF_DU) and sent.get_subscription_count() > 1)
        for command in commands:
            states.publish(JointState(name=JOINTS, position=arm.position.tolist(), velocity=arm.velocity.tolist()))
            sent.publish(topics.vector_message(command))
            arm.command(command)
            arm.advance(0.025)
            time.sleep(0.0245)
    truth = 0.7 * arm.pace * np.vstack([0.025 * np.eye(6), np.eye(6)])
    found = np.reshape(probe.last(topics.DF_DU).data, (12, 6))
    assert np.linalg.norm(found - truth) < 0.15 * np.linalg.norm(truth)
