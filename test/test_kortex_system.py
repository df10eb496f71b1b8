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
from kortex_server import PASSWORD, KortexServer
from support import POLICY, ROOT, SCENE

from apg_ros.errors import InputError
from apg_ros.files.scene import load_scene
from apg_ros.system import NodeSpec, running

pytest.importorskip("rclpy")
from kortex_rig import CLIENTS, use_client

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


def test_the_check_reports_and_only_asks(server):
    server.mode, server.fault_bank, server.soft[1, 2] = 3, 8, np.degrees(0.25)
    server.place(np.radians([0, 21, 150, -88, -40, -87]))
    said = check_arm(server.ports).stdout
    for words in "2.3.4.1", "not single-level", "0.500   0.250", "joint_3 rests past", "Hz; round trip":
        assert words in said
    assert "problem: the arm is in fault" in said
    assert all(name.startswith(("Get", "Refresh")) or name.endswith("Session") for _, name, _ in server.calls)


def test_the_check_finds_a_slow_link(server):
    server.cycle, server.refusals = 0.05, {"GetFirmwareVersion": 1}
    ended = check_arm(server.ports)
    assert ended.returncode == 1 and "problem: the link for commands" in ended.stdout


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


def test_a_whole_adaptation_with_the_launch_files_nodes(server, probe, judge):
    scene, nodes = load_scene(SCENE), launched(scene=str(SCENE), policy=str(POLICY))
    server.place(scene.start, scene.obstacles)
    nodes["kortex_arm"].parameters.update(server.ports)
    with running(list(nodes.values()), probe.namespace, DEFAULTS["params_file"]):
        probe.wait_for(lambda: probe.last("joint_states") and "not enabled" in "".join(probe.diagnostics()))
        assert probe.set("apg_adapter", "enabled", True).successful
        time.sleep(0.5)
        assert not server.sent(), "the arm was commanded before it was given a goal"
        first = len(server.motion)
        assert probe.call("scene_publisher/send_goal").success
        for _ in range(3):
            probe.wait_for(lambda: probe.status in ("arrived", "blocked", "fault"), 150)
            if probe.status != "fault":
                break
            # A busy computer can stall a process for 0.1 s, which rightly latches. Go on as an operator would.
            print(reason := probe.diagnostics()[-1])
            assert any(words in reason for words in ("stalled", "no reply", "no feedback"))
            time.sleep(3)
            assert probe.call("kortex_arm/clear_faults").success
            time.sleep(0.5)
            probe.call("scene_publisher/send_goal")
            probe.wait_for(lambda: probe.status != "fault")
        assert probe.status == "arrived", probe.diagnostics()[-1]
        time.sleep(1)
    assert "moving: the adapted policy" in probe.diagnostics()
    motion, referee = np.array(server.motion[first:]), judge.Judge(yaml.safe_load(SCENE.read_text()))
    verdict = referee(motion[:, 0], motion[:, 1:])
    tool = np.array([referee.tool(pose) for pose in motion[:, 1:]])
    fastest = (np.linalg.norm(np.diff(tool, axis=0), axis=1) / np.diff(motion[:, 0])).max()
    print(verdict, f"tool at most {fastest:.3f} m/s; moving from {server.sent()[0][0] - server.calls[0][0]:.1f} s")
    assert verdict.solved and not server.contacts
    assert fastest < 0.25
