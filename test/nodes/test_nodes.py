"""The real node processes, watched and prodded from this one."""

import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
import yaml
from bare_adapter import JOINTS, bare_adapter, set_off
from plant import Plant, dithered_ramps
from rcl_interfaces.srv import DescribeParameters
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, String
from support import POLICY, SCENE
from visualization_msgs.msg import MarkerArray

from apg_ros.arm.robot import gen3_lite
from apg_ros.arm.world import build_world
from apg_ros.bench.live.memory import children
from apg_ros.dynamics.macro_step import TICKS, macro_step
from apg_ros.dynamics.model import parse_fit, response_of
from apg_ros.dynamics.response import DECAY, SECOND
from apg_ros.files.scene import load_scene
from apg_ros.ros import topics
from apg_ros.ros.system import NodeSpec, running, simulation


@pytest.mark.realtime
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
    probe.record(Float64MultiArray, topics.LEARNING_CURVE, topics.LATCHED)

    @contextmanager
    def arrived():
        probe.heard.clear()
        with running(simulation(SCENE, POLICY, str(tmp_path), send_goal=False), probe.namespace) as processes:
            probe.meet(*processes)
            assert probe.call("scene_publisher/send_goal").success
            probe.wait_for(lambda: probe.status == "arrived")
            yield

    with arrived():
        assert probe.last(topics.LEARNING_CURVE)
        assert probe.call("apg_adapter/save").success
    with arrived():
        assert not probe.last(topics.LEARNING_CURVE)
        # A planner that answers the first request with a way that also turns the last joint, and fails the second.
        began, way = len(probe.motion()[1]), probe.motion()[1][::-5].copy()
        way[-1, 5] += 0.4
        answers, plans = [way, way[:0]], probe.node.create_publisher(Float64MultiArray, topics.PLAN, 1)
        probe.node.create_subscription(
            Float64MultiArray, topics.PLAN_REQUEST, lambda _: plans.publish(topics.vector_message(answers.pop(0))), 1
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


def test_it_moves_only_when_enabled_informed_and_given_a_fresh_goal(probe):
    with bare_adapter(probe) as (arm, _):
        arm.aim(0.1, -0.45, 0.3)
        probe.wait_for(lambda: probe.says("not enabled"))
        assert probe.set("apg_adapter", "enabled", True).successful
        probe.wait_for(lambda: probe.says("no word on obstacles"))
        arm.obstacles.publish(MarkerArray())
        probe.wait_for(lambda: probe.says("waiting: no goal"))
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
            ("cell.tool_size", "[0, {}"),
            ("guard.margin", float("nan")),
        ):
            verdict = probe.set("apg_adapter", name, bad)
            assert not verdict.successful
            assert name in verdict.reason
        for name, typed in ("cost.obstacle", 1), ("cost.margin", "25e-3"), ("cell.tool_offset", "[0, 0, 0.1]"):
            assert probe.set("apg_adapter", name, typed).successful
        assert probe.get("apg_adapter", "cost.margin", "cell.tool_offset") == [0.025, [0, 0, 0.1]]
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
        assert probe.call("apg_adapter/clear_fault").success
        set_off(probe, arm, (0.4, 0.2, 0.3))


def test_joint_states_that_come_late_hold_the_arm(probe):
    with bare_adapter(probe, enabled=True) as (arm, _):
        set_off(probe, arm)
        arm.late, began = 0.5, time.monotonic()
        probe.wait_for(lambda: probe.status == "fault")
        assert not probe.commands(began + 0.25)[1].any()
        probe.wait_for(lambda: probe.says("they are stamped over 0.15 s ago"))


def alive(number):
    status = Path(f"/proc/{number}/stat")
    return status.exists() and status.read_text().rpartition(")")[2].split()[0] != "Z"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGQUIT])
def test_its_last_word_is_zeros(probe, number):
    with bare_adapter(probe, enabled=True) as (arm, process):
        set_off(probe, arm)
        helpers = children(process.pid)
        process.send_signal(number)
        assert process.wait(20) == 0
        probe.wait_for(lambda: not probe.commands()[1][-1].any(), 1)
        probe.wait_for(lambda: helpers and not any(map(alive, helpers)), 10)


def test_ctrl_c_ends_the_first_compilation(probe, tmp_path, monkeypatch, capfd):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    with running([NodeSpec("apg_adapter", {"policy": str(POLICY)})], probe.namespace) as processes:
        probe.wait_for(lambda: any(tmp_path.rglob("*.nbc")), 60)
        processes["apg_adapter"].send_signal(signal.SIGINT)
        assert processes["apg_adapter"].wait(10) == -signal.SIGINT
    assert "Traceback" not in capfd.readouterr().err


def test_an_arm_that_does_not_obey_is_a_fault(probe):
    with bare_adapter(probe, enabled=True) as (arm, _):
        arm.gain = 0.0
        arm.obstacles.publish(MarkerArray())
        arm.aim(0.1, -0.45, 0.3)
        probe.wait_for(lambda: probe.status == "fault")
        probe.wait_for(lambda: probe.says("is not following its commands"))
        assert 0 < probe.commands()[1].any(axis=1).sum() < 80


def test_a_parameter_file_may_be_as_people_save_and_type_it(probe, tmp_path):
    text = """/**:
  ros__parameters:
    guard: {margin: 15e-3, tool_speed: 1}
    cell:
      tool_size: [0, 0, 0.1]  # ROS itself refuses this list,
    cost:  # and this group
/**/apg_adapter:
  ros__parameters:
    task.upright_axis: !!python/tuple [0.0, 1.0, 0.0]
"""
    (tmp_path / "params.yaml").write_text(text, "utf-8-sig", newline="\r\n")
    node = NodeSpec("apg_adapter", {"policy": str(POLICY), "cell.tool_offset": [0, 0.2, 0]})
    with running([node], probe.namespace, str(tmp_path / "params.yaml")):
        found = probe.get(
            "apg_adapter", "guard.margin", "guard.tool_speed", "cell.tool_size", "cell.tool_offset", "task.upright_axis"
        )
    assert found == [0.015, 1, [0, 0, 0.1], [0, 0.2, 0], [0, 1, 0]]


def test_a_bad_parameter_file_or_policy_ends_the_node_with_one_message(tmp_path):
    (tmp_path / "params.yaml").write_text("/**:\n  ros__parameters:\n    guard:\n      margn: 0.01\n")
    (tmp_path / "own.yaml").write_text("/**:\n  ros__parameters:\n    obstacle_source: camera\n")
    (tmp_path / "bare.yaml").write_text("/**:\n  ros__parameters:\n    speed_scale: 0.2\n")
    for policy, params_file, message in (
        (POLICY, tmp_path / "params.yaml", "did you mean 'guard.margin'"),
        (POLICY, tmp_path / "own.yaml", "did you mean 'obstacle_sources'"),
        (POLICY, tmp_path / "bare.yaml", "did you mean 'reach.speed_scale'"),
        (POLICY, "~nobody_at_all/missing.yaml", "cannot be read"),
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
    probe.record(String, topics.MODEL, topics.LATCHED)
    with running([NodeSpec("koopman_model")], probe.namespace):
        probe.meet("koopman_model")
        probe.wait_for(lambda: probe.last(topics.DF_DU) and sent.get_subscription_count() > 1)
        for command in commands:
            states.publish(JointState(name=JOINTS, position=arm.position.tolist(), velocity=arm.velocity.tolist()))
            sent.publish(topics.vector_message(command))
            arm.command(command)
            arm.advance(0.025)
            time.sleep(0.0245)
        heard = len(probe.heard[topics.DF_DU])
        probe.wait_for(lambda: len(probe.heard[topics.DF_DU]) > heard + 2)  # the model has settled by then
    truth = 0.7 * arm.pace * np.vstack([0.025 * np.eye(6), np.eye(6)])
    found = np.reshape(probe.last(topics.DF_DU).data, (12, 6))
    assert np.linalg.norm(found - truth) < 0.15 * np.linalg.norm(truth)

    # The learner differentiates six ticks of a ramp. From rest, that is what the published ∂f/∂u adds up to.
    response = response_of(parse_fit(gen3_lite(), probe.last(topics.MODEL).data, "the topic"))
    slopes = macro_step(response, build_world(gen3_lite()).limits, np.zeros((1, 18)), np.zeros((1, 6)))[2][0]
    ramp = (
        (np.arange(1, TICKS + 1)[:, None] - response[:, SECOND] / np.diag(found[6:])) * slopes[12:].diagonal() / TICKS
    )
    carried = (1 + response[:, DECAY]) ** np.arange(TICKS)[::-1, None]
    assert slopes[6:12] == pytest.approx(found[6:] * (ramp * carried).sum(axis=0))
