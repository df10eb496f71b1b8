"""Faults that people have met with other software, where no other test meets them already."""

import time
from contextlib import closing

import numpy as np
from kortex_rig import Rig, use_client
from kortex_server import KortexServer
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from std_msgs.msg import Float64MultiArray
from support import POLICY, SCENE

from apg_ros.cli.main import main
from apg_ros.ros import topics
from apg_ros.ros.system import NodeSpec, running, simulation


def test_an_arm_that_obeys_80_ms_late_settles_without_swinging(tmp_path):
    (tmp_path / "open.yaml").write_text(f"start: {[0, -0.28, 1.309, 0, -1.047, 0]}\ngoal: [0.1, -0.45, 0.3]\n")
    files = [str(tmp_path / "open.yaml"), "--policy", str(POLICY), "--out", str(tmp_path)]
    assert main(["run", *files, "--set", "sim.delay=0.08"]) == 0
    poses = np.loadtxt(next(tmp_path.glob("trials/*.csv")), delimiter=",", skiprows=1)[:, 1:7]
    for speeds in (np.diff(poses, axis=0) * 40).T:
        assert np.count_nonzero(np.diff(np.sign(speeds[np.abs(speeds) > 0.01]))) <= 2


def test_commands_that_nobody_hears_are_a_fault(probe):
    adapter, _, *cell = simulation(SCENE, POLICY)
    adapter.remappings[topics.COMMANDS] = "unheard"
    with running([adapter, *cell], probe.namespace):
        probe.wait_for(lambda: probe.says("check that a velocity controller is active and listens"), 120)
        probe.record(Float64MultiArray, "unheard")
        assert not any(probe.wait_for(lambda: probe.last("unheard")).data)
        probe.wait_for(lambda: probe.status == "fault")


def test_a_missing_clock_is_named_and_one_that_jumps_back_is_followed(probe):
    adapter, _, *cell = simulation(SCENE, POLICY)
    adapter.parameters["use_sim_time"] = True
    with running([adapter, *cell], probe.namespace):
        probe.wait_for(lambda: probe.says("publish /clock"), 120)
        assert not probe.commands()[1].any()
        clock, ahead = probe.node.create_publisher(Clock, "/clock", 1), 1000.0
        probe.node.create_timer(
            0.005, lambda: clock.publish(Clock(clock=Time(seconds=time.monotonic() + ahead).to_msg()))
        )
        probe.wait_for(lambda: not probe.says("publish /clock"))
        assert probe.call("scene_publisher/send_goal").success
        probe.wait_for(lambda: probe.commands(time.monotonic() - 0.1)[1].any(), 120)
        ahead = 0.0
        probe.wait_for(lambda: probe.status == "arrived", 120)


def test_the_watchdog_needs_no_clock(probe):
    with running([NodeSpec("command_watchdog", {"use_sim_time": True})], probe.namespace):
        probe.wait_for(lambda: len(probe.commands()[1]) > 10)
        assert not probe.commands()[1].any()


def test_the_real_arm_s_timeout_needs_no_clock(probe, monkeypatch, tmp_path):
    use_client(monkeypatch, "stand-in")
    with KortexServer() as server, closing(Rig(probe, server, tmp_path / "log")) as rig:
        rig.start(use_sim_time=True).move()
        rig.command = None
        time.sleep(0.05)
        assert rig.stop_time(rig.last_command) < 0.2
