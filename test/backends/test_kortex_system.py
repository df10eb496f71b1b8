"""The real arm's launch file and check, and a whole adaptation with the arm on loopback."""

import os
import runpy
import socket
import subprocess
import sys
import time

import numpy as np
import pytest
import yaml
from geometry_msgs.msg import Point, PointStamped
from kortex_rig import CLIENTS, use_client
from kortex_server import HALTS, HANGS_UP, PASSWORD, KortexServer
from std_msgs.msg import Float64MultiArray, String
from support import JOB, POLICY, ROOT, SCENE

from apg_ros.errors import InputError
from apg_ros.files.scene import load_scene
from apg_ros.ros.system import NodeSpec, running
from apg_ros.ros.topics import ARM_FAULT, LATCHED, LEARNING_CURVE

LAUNCH = runpy.run_path(str(ROOT / "launch/gen3_lite_real.launch.py"))
DEFAULTS = {argument.name: argument.default for argument in LAUNCH["ARGUMENTS"]}


def launched(**given):
    return {node.name: node for node in LAUNCH["nodes"](DEFAULTS | {"robot_ip": "127.0.0.1"} | given)}


def check_arm(ports):
    options = [f"--{name.replace('_', '-')}={port}" for name, port in ports.items()]
    command = [sys.executable, "-m", "apg_ros.cli", "check-arm", "127.0.0.1", *options]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=60)
    print(ended.stdout, ended.stderr)
    assert "Traceback" not in ended.stderr and PASSWORD not in ended.stdout + ended.stderr
    return ended


@pytest.fixture(params=CLIENTS)
def server(request, monkeypatch):
    use_client(monkeypatch, request.param)
    with KortexServer() as server:
        yield server


def test_the_launch_is_safe_by_default(monkeypatch):
    monkeypatch.setenv("KORTEX_PASSWORD", PASSWORD)
    assert DEFAULTS["robot_ip"] is None and DEFAULTS["namespace"] != "sim"
    nodes = launched(scene=str(SCENE), adapter="learned", moveit="move_group")
    adapter = nodes["apg_adapter"].parameters
    assert adapter["enabled"] is False and nodes["scene_publisher"].parameters["send_goal"] is False
    assert adapter["reach.speed_scale"] < 0.5 and adapter["guard.tool_speed"] < 0.25
    assert adapter["obstacle_sources"] in nodes and adapter["adapter"] == "learned"
    assert PASSWORD not in repr(nodes)
    assert launched().keys() == {"apg_adapter", "koopman_model", "kortex_arm"}
    for speed in "0.25", "fast":
        with pytest.raises(InputError, match=f"tool_speed.*not '?{speed}"):
            launched(tool_speed=speed)


@pytest.mark.realtime
def test_the_check_reports_and_only_asks(server):
    server.mode, server.fault_bank, server.soft[1, 2] = 3, 8, np.degrees(0.25)
    server.place(np.radians([0, 21, 150, -88, -40, -87]))
    said = check_arm(server.ports).stdout
    for words in "2.3.4.1", "not single-level", "0.500   0.250", "joint_3 rests past", "Hz; round trip":
        assert words in said
    assert "problem: the arm is in fault" in said
    assert all(name.startswith(("Get", "Refresh")) or name.endswith("Session") for _, name, _ in server.calls)


@pytest.mark.parametrize("meaning", [HALTS, HANGS_UP])
@pytest.mark.realtime
def test_the_check_passes_a_good_arm_whatever_the_time_out_means(server, meaning):
    server.on_silence = {meaning}
    ended = check_arm(server.ports)
    assert ended.returncode == 0 and "The arm is ready" in ended.stdout


@pytest.mark.realtime
def test_the_check_finds_a_slow_link(server):
    server.cycle, server.refusals = 0.05, {"GetFirmwareVersion": 1}
    ended = check_arm(server.ports)
    assert ended.returncode == 1 and "problem: the link for commands" in ended.stdout


@pytest.mark.realtime
def test_the_check_explains_a_failure_to_connect(server, monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        ended = check_arm(server.ports | {"command_port": deaf.getsockname()[1]})
    assert ended.returncode == 1 and "cannot reach the arm" in ended.stderr
    monkeypatch.delenv("KORTEX_PASSWORD")
    ended = check_arm(server.ports)
    assert ended.returncode == 2 and "KORTEX_PASSWORD" in ended.stderr


@pytest.mark.parametrize("error", ["ModuleNotFoundError", "AttributeError", "TypeError"])
def test_a_client_that_cannot_be_imported_is_reported_first_with_the_remedy(error, monkeypatch, tmp_path):
    (tmp_path / "kortex_api.py").write_text(f"raise {error}('broken')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    ended = subprocess.run(NodeSpec("kortex_arm").command(), capture_output=True, text=True, timeout=60)
    assert ended.returncode == 1 and "Traceback" not in ended.stderr
    assert "pip install --no-deps https://" in ended.stderr and "protobuf" in ended.stderr.splitlines()[-1]


def test_a_whole_adaptation_then_a_folded_arm_then_one_that_does_not_follow(server, probe, judge):
    scene, nodes = load_scene(SCENE), launched(scene=str(SCENE), policy=str(POLICY))
    server.place(scene.start, scene.obstacles)
    nodes["kortex_arm"].parameters.update(server.ports)
    probe.record(Float64MultiArray, LEARNING_CURVE, LATCHED)
    probe.record(String, ARM_FAULT, LATCHED)
    goals = probe.node.create_publisher(PointStamped, "goal", LATCHED)

    def reach(send_goal):
        """The adapter's last word on a goal."""
        probe.heard["/diagnostics"].clear()
        send_goal()
        probe.wait_for(lambda: "waiting: looking ahead" in probe.diagnostics())
        probe.wait_for(lambda: probe.diagnostics()[-1].startswith(("arrived", "blocked", "fault")), 120)
        return probe.diagnostics()[-1]

    with running(list(nodes.values()), probe.namespace, DEFAULTS["params_file"]):
        probe.meet(*nodes)
        probe.wait_for(lambda: probe.last("joint_states") and "not enabled" in "".join(probe.diagnostics()), 120)
        assert probe.set("apg_adapter", "enabled", True).successful
        time.sleep(0.5)
        assert not server.sent(), "the arm was commanded before it was given a goal"
        first = len(server.motion)
        assert reach(lambda: probe.call("scene_publisher/send_goal")).startswith("arrived")
        time.sleep(1)
        assert probe.last(LEARNING_CURVE), "nothing was learned"
        motion = np.array(server.motion[first:])

        server.place(np.radians([-3, 21, 150, -88, -40, -87]))  # Kinova's retract pose, with joint_3 past its limit
        time.sleep(0.5)
        assert reach(lambda: goals.publish(PointStamped(point=Point(x=0.25, y=-0.25, z=0.45)))).startswith("arrived")
        assert np.array(server.motion)[:, 3].max() < np.radians(150.1)

        assert probe.call("kortex_arm/stop").success
        probe.wait_for(lambda: probe.status == "fault")
        assert not probe.call("apg_adapter/clear_fault").success
        assert probe.call("kortex_arm/clear_faults").success
        assert probe.status == "fault"
        probe.wait_for(lambda: not probe.last(ARM_FAULT).data)
        assert probe.call("apg_adapter/clear_fault").success

        server.seized = True
        assert "not following" in reach(lambda: goals.publish(PointStamped(point=Point(x=0.3, y=0.2, z=0.3))))
        probe.wait_for(lambda: not server.speeds.any(), 5)

    referee = judge.Judge(yaml.safe_load(SCENE.read_text()))
    verdict, tool = referee(motion[:, 0], motion[:, 1:]), np.array([referee.tool(pose) for pose in motion[:, 1:]])
    fastest = (np.linalg.norm(np.diff(tool, axis=0), axis=1) / np.diff(motion[:, 0])).max()
    print(verdict, f"with the tool at {fastest:.3f} m/s at most")
    assert verdict.solved and not server.contacts
    assert fastest < 0.25


def test_a_job_is_done_on_the_arm(server, probe, job_judge):
    scene, nodes = load_scene(JOB), launched(scene=str(JOB), policy=str(POLICY), speed_scale="0.8", tool_speed="0.24")
    server.place(scene.start, scene.obstacles)
    nodes["kortex_arm"].parameters.update(server.ports)
    with running(list(nodes.values()), probe.namespace, DEFAULTS["params_file"]):
        probe.meet(*nodes)
        probe.wait_for(lambda: probe.last("joint_states") and probe.says("not enabled"), 120)
        assert probe.set("apg_adapter", "enabled", True).successful
        first = len(server.motion)
        assert probe.call("scene_publisher/send_goal").success
        probe.wait_for(lambda: probe.status in ("arrived", "blocked", "fault"), 150)
        assert probe.status == "arrived", probe.diagnostics()[-1]
        motion, closures = np.array(server.motion[first:]), np.array(server.closures[first:])
    rows = min(len(motion), len(closures))
    assert job_judge.faults(yaml.safe_load(JOB.read_text()), motion[:rows, 0], motion[:rows, 1:], closures[:rows]) == []
    assert not server.contacts
