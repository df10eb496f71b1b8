"""Each of a simulation's processes is ended in mid-move, and started again."""

import time

import numpy as np
from std_msgs.msg import Float64MultiArray
from support import POLICY, SCENE

from apg_ros.ros import topics
from apg_ros.ros.system import running, simulation


def speed(probe):
    state = probe.last(topics.JOINT_STATES)
    return np.abs(state.velocity).max() if state else 0.0


def test_the_arm_stops_or_carries_on_and_what_was_saved_is_kept(probe, tmp_path):
    nodes = simulation(SCENE, POLICY, str(tmp_path), send_goal=False)
    adapter, model, arm, scene = nodes
    probe.record(Float64MultiArray, topics.LEARNING_CURVE, topics.LATCHED)

    def set_off():
        assert probe.call("scene_publisher/send_goal").success
        probe.wait_for(lambda: probe.says("the adapted policy") and speed(probe) > 0.1)

    with running(nodes, probe.namespace) as first:
        probe.meet(*first)
        set_off()
        assert probe.call("apg_adapter/save").success
        first[arm.name].kill()
        probe.wait_for(lambda: probe.says("fault: for over 2 s: no fresh joint states"))
        with running([arm], probe.namespace):
            back = time.monotonic()
            probe.wait_for(lambda: sum(when > back for when, _ in probe.heard[topics.JOINT_STATES]) > 50)
            assert not probe.commands(back)[1].any()

            probe.wait_for(lambda: probe.says("ready", arm.name), 5)
            assert probe.call("apg_adapter/clear_fault").success
            set_off()
            for node in adapter, model, scene:
                first[node.name].kill()
            probe.wait_for(lambda: speed(probe) < 1e-3 and probe.says("no command for", arm.name))
            assert probe.call("sim_arm/reset").success
            probe.heard[topics.LEARNING_CURVE].clear()
            with running([adapter, model, scene], probe.namespace) as second:
                probe.meet(*second)
                probe.wait_for(lambda: probe.says("waiting: no goal") and probe.says("ready", arm.name))
                set_off()
                probe.wait_for(lambda: probe.status == "arrived")
    assert not probe.last(topics.LEARNING_CURVE)
    assert not probe.heard[topics.CONTACTS]
