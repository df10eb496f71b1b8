"""The goal with which a simulation begins."""

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import PointStamped
from support import POLICY, SCENE

from apg_ros.ros import topics
from apg_ros.ros.system import running, simulation


def test_the_goal_waits_for_the_adapter_and_never_moves_one_that_is_started_again(probe):
    probe.record(PointStamped, topics.GOAL, topics.LATCHED)
    adapter, _, *others = simulation(SCENE, POLICY)
    with running(others, probe.namespace):
        probe.meet("sim_arm", "scene_publisher")
        assert not probe.last(topics.GOAL)
        with running([adapter], probe.namespace):
            probe.wait_for(lambda: probe.says("moving"), 120)
        with running([adapter], probe.namespace):
            probe.meet("apg_adapter")
            probe.heard[topics.DIAGNOSTICS].clear()
            probe.wait_for(lambda: probe.diagnostics().count("waiting: no goal") > 3, 30)
            assert probe.says("no goal")
    assert len(probe.heard[topics.GOAL]) == 1


def test_no_goal_goes_out_once_somebody_has_disabled_the_arm(probe):
    probe.record(PointStamped, topics.GOAL, topics.LATCHED)
    diagnostics = probe.node.create_publisher(DiagnosticArray, topics.DIAGNOSTICS, 10)
    sayings = "waiting: not enabled; set the parameter 'enabled'", "waiting: no goal"
    name = f"/{probe.namespace}/apg_adapter"
    report = DiagnosticArray(status=[DiagnosticStatus(name=name, message=saying) for saying in sayings])
    with running(simulation(SCENE, POLICY)[-1:], probe.namespace):
        probe.meet("scene_publisher")
        probe.wait_for(lambda: probe.node.count_publishers(f"/{probe.namespace}/goal") == 2)
        diagnostics.publish(report)
        probe.wait_for(lambda: probe.node.count_publishers(f"/{probe.namespace}/goal") == 1)
    assert not probe.last(topics.GOAL)
