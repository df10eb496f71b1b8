"""The arm moves only when it was just asked to, and tuning or saving leaves a reach alone. Through the topics."""

import fcntl
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from bare_adapter import HOME, bare_adapter, set_off
from support import POLICY, SCENE
from visualization_msgs.msg import MarkerArray

from apg_ros.adaptation.store import LOCK_NAME
from apg_ros.arm.obstacle import Obstacle
from apg_ros.ros.markers import obstacle_markers
from apg_ros.ros.system import running, simulation

GOAL = np.array([0.1, -0.45, 0.3])


def stays_still(probe, ticks=20):
    """Whether the next commands are all zeros."""
    since = time.monotonic()
    probe.wait_for(lambda: len(probe.commands(since)[1]) > ticks)
    return not probe.commands(since)[1].any()


def test_only_clear_fault_or_a_new_enabling_clears_a_fault_and_cancel_drops_the_goal(probe):
    with bare_adapter(probe, enabled=True) as (arm, _):
        arm.obstacles.publish(MarkerArray())
        assert probe.call("apg_adapter/clear_fault").message == "there is no fault"
        arm.gain = 0.0
        arm.aim(*GOAL)
        probe.wait_for(lambda: probe.status == "fault" and probe.says("apg_adapter/clear_fault"))
        arm.gain = 1.0
        for offset in 0, 0.006, 0.2:
            arm.aim(*GOAL + offset)
            assert stays_still(probe)
        for service in "cancel", "reset":
            assert probe.call(f"apg_adapter/{service}").success
        assert stays_still(probe) and probe.status == "fault"

        assert probe.call("apg_adapter/clear_fault").success
        probe.wait_for(lambda: probe.says("waiting: no goal"))
        assert stays_still(probe)
        set_off(probe, arm)
        assert probe.call("apg_adapter/cancel").success
        probe.wait_for(lambda: probe.says("waiting: no goal"))
        assert stays_still(probe, 60) and not arm.velocity.any()

        arm.aim(np.nan, 0, 0)
        probe.wait_for(lambda: probe.status == "fault")
        for enabled in False, True:
            assert probe.set("apg_adapter", "enabled", enabled).successful
        set_off(probe, arm)


def test_a_blocked_goal_expires(probe):
    crate = obstacle_markers((Obstacle("crate", "box", GOAL, np.full(3, 0.1)),))
    with bare_adapter(probe, enabled=True) as (arm, _):
        arm.obstacles.publish(crate)
        arm.aim(*GOAL)
        probe.wait_for(lambda: probe.says("the goal was dropped"))
        assert probe.status == "blocked" and probe.says("'crate'")
        crate.markers[0].action = crate.markers[0].DELETE
        arm.obstacles.publish(crate)
        assert probe.set("apg_adapter", "guard.margin", 0.004).successful
        assert stays_still(probe, 40) and (arm.position == HOME).all()
        set_off(probe, arm)


def test_joints_with_a_prefix_are_named_and_then_taken(probe):
    with bare_adapter(probe, enabled=True, joint_prefix="left_") as (arm, _):
        arm.prefix = "arm_"
        probe.wait_for(lambda: probe.says("arm_joint_4") and probe.says("set the parameter joint_prefix to 'arm_'"))
        arm.prefix = "left_"
        set_off(probe, arm)


def test_neither_tuning_nor_a_save_that_hangs_disturbs_a_detour(probe, tmp_path):
    nodes = simulation(SCENE, POLICY, str(tmp_path), send_goal=False)
    nodes[0].parameters["reach.speed_scale"] = 0.3  # so that the reach outlasts the tuning
    with running(nodes, probe.namespace) as processes, ThreadPoolExecutor() as pool:
        probe.meet(*processes)
        assert probe.call("scene_publisher/send_goal").success
        probe.wait_for(lambda: probe.says("the adapted policy"))
        began = len(probe.diagnostics())
        with (tmp_path / LOCK_NAME).open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)  # the save now waits, as it would for a slow disk
            saved = pool.submit(probe.call, "apg_adapter/save")
            for name, value in {"cost.obstacle": 2.0, "task.smooth": 1.0, "learner.noise": 0.03}.items():
                assert probe.set("apg_adapter", name, value).successful
            assert not stays_still(probe, 10) and not saved.done()
        assert saved.result().success
        probe.wait_for(lambda: probe.status == "arrived")
    assert not [said for said in probe.diagnostics()[began:] if "learning" in said or "looking" in said]
    assert (tmp_path / "adapter.safetensors").exists()
