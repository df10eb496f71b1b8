"""Jobs and outcomes over ROS, through the client and through the plain topics."""

import subprocess
import sys
import threading

import numpy as np
import pytest
import yaml
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import Point, PointStamped
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from support import JOB, POLICY, ROOT

from apg_ros import ApgError, Client
from apg_ros.ros import topics
from apg_ros.ros.system import running, simulation

CUP = yaml.safe_load(JOB.read_text())


def test_the_example_picks_and_places(probe, job_judge):
    with running(simulation(JOB, POLICY, send_goal=False), probe.namespace):
        example = [sys.executable, ROOT / "examples/pick_and_place_ros.py", probe.namespace]
        done = subprocess.run(example, capture_output=True, text=True, timeout=150)
    assert (done.returncode, done.stdout) == (0, "done: at the goal\n"), done.stderr
    closures = np.array([state.position[6] / 0.8 for _, state in probe.heard[topics.JOINT_STATES][::3]])
    assert job_judge.faults(CUP, *probe.motion(), closures) == []
    assert not probe.heard[topics.CONTACTS]


def test_each_goal_is_answered_under_its_own_name(probe):
    probe.record(DiagnosticStatus, topics.OUTCOME, topics.KEPT)
    kinds = {topics.GOAL: PointStamped, topics.GOAL_JOINTS: JointState, topics.JOB: String}
    publishers = {topic: probe.node.create_publisher(kind, topic, 10) for topic, kind in kinds.items()}

    def send(topic, message, second):
        message.header.stamp.sec = second
        publishers[topic].publish(message)

    def cause(name):
        heard = probe.wait_for(lambda: [each for _, each in probe.heard[topics.OUTCOME] if each.name == name])
        (outcome,) = heard
        return outcome.values[0].value

    with running(simulation(JOB, POLICY, send_goal=False), probe.namespace) as processes:
        probe.meet(*processes)
        send(topics.GOAL, PointStamped(point=Point(x=0.2, y=-0.3, z=0.5)), 1)
        probe.wait_for(lambda: probe.status == "moving")
        names = [f"joint_{number}" for number in range(6, 0, -1)]
        send(topics.GOAL_JOINTS, JointState(name=names, position=CUP["start"][::-1]), 2)
        assert [cause("1.000000000"), cause("2.000000000")] == ["replaced", "done"]
        publishers[topics.JOB].publish(String(data="{id: typo, steps: [{gaol: [0, 0, 1]}]}"))
        assert cause("typo") == "invalid"

        with Client(probe.namespace) as client:
            refused = client.reach([0.3, -0.42, 0.015], CUP["steps"][0]["goal_orientation"])
            assert refused.cause == "refused" and "mm are lacking between" in refused.reason
            outcomes = []
            waiting = threading.Thread(target=lambda: outcomes.append(client.reach([0.2, -0.3, 0.5])))
            waiting.start()
            probe.wait_for(lambda: probe.status == "moving")
            assert client.cancel()
            waiting.join()
            assert probe.call("sim_arm/close_gripper").success
            probe.wait_for(lambda: probe.status == "waiting" and probe.last(topics.JOINT_STATES).position[6] > 0.1)
            waiting = threading.Thread(target=lambda: outcomes.append(client.reach([0.2, 0.3, 0.55])))
            waiting.start()
            probe.wait_for(lambda: probe.status == "moving")
            assert probe.last(topics.JOINT_STATES).position[6] == 0.8  # it has waited for the fingers
            processes["apg_adapter"].terminate()
            waiting.join()
            assert [outcome.cause for outcome in outcomes] == ["cancelled", "disabled"]


@pytest.mark.realtime
def test_a_client_says_so_if_there_is_no_adapter():
    with pytest.raises(ApgError, match="no apg_adapter was found in 'nowhere'"):
        Client("nowhere", timeout=0.3)
