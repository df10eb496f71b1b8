"""The arm's node, as a real process: it obeys one fresh stream of commands, and nothing else."""

import subprocess
import sys
import time
from contextlib import ExitStack

import numpy as np
import pytest
from support import SCENE

from apg_ros.ros.system import NodeSpec, running

TURN = [0.0, 0.0, 0.0, 0.0, 0.0, 0.2]  # the last joint, which starts and stops within a tick


@pytest.fixture
def send(probe):
    """Starts the arm. ``send(command, until)`` repeats a command until something is true."""
    from std_msgs.msg import Float64MultiArray

    publisher = probe.node.create_publisher(Float64MultiArray, "joint_velocity_controller/commands", 1)

    def repeat(command, until):
        probe.wait_for(lambda: publisher.publish(Float64MultiArray(data=command)) or until())

    with running([NodeSpec("sim_arm", {"scene": str(SCENE)})], probe.namespace):
        repeat(TURN, lambda: speed(probe) > 0.1)
        yield repeat


def speed(probe):
    state = probe.last("joint_states")
    return np.abs(state.velocity).max() if state else 0.0


def says(probe, words):
    return probe.says(words, "sim_arm")


def test_stops_when_commands_cease_or_make_no_sense(probe, send):
    probe.wait_for(lambda: speed(probe) < 0.01 and says(probe, "no command for"))
    for nonsense in [0.2] * 5, [float("nan")] * 6:
        send(TURN, lambda: speed(probe) > 0.1 and says(probe, "ready"))
        send(nonsense, lambda: speed(probe) < 0.01 and says(probe, "six finite numbers"))


def test_stamps_rise_and_fit_the_motion_exactly(probe, send):
    send(TURN, lambda: len(probe.heard["joint_states"]) > 150 and speed(probe) > 0.1)
    states = [state for _, state in probe.heard["joint_states"]]
    stamps = np.array([state.header.stamp.sec * 10**9 + state.header.stamp.nanosec for state in states])
    assert (np.diff(stamps) > 0).all()
    speeds = np.diff([state.position[5] for state in states]) / np.diff(stamps) * 1e9
    assert speeds.max() == pytest.approx(TURN[5], rel=1e-3)


@pytest.mark.parametrize("topic", ["joint_velocity_controller/commands", "joint_states"])
def test_stops_for_a_second_publisher_and_does_not_take_up_the_motion_afterwards(probe, send, topic):
    from sensor_msgs.msg import JointState
    from std_msgs.msg import Float64MultiArray

    rival = probe.node.create_publisher(JointState if topic == "joint_states" else Float64MultiArray, topic, 1)
    send(TURN, lambda: speed(probe) < 0.01 and says(probe, f"{topic} has a second publisher"))
    probe.node.destroy_publisher(rival)
    send(TURN, lambda: says(probe, "send zeros"))
    later = time.monotonic() + 0.3
    send(TURN, lambda: time.monotonic() > later)
    assert speed(probe) < 0.01
    send([0.0] * 6, lambda: says(probe, "ready"))
    send(TURN, lambda: speed(probe) > 0.1)


def test_a_killed_sender_is_no_rival_to_its_successor_but_one_that_sends_is(probe):
    """These senders have ROS's default lease, so the dead one is counted for 20 s."""

    def sender(command):
        program = f"""
import rclpy
from std_msgs.msg import Float64MultiArray
rclpy.init()
node = rclpy.create_node("sender", namespace="{probe.namespace}")
commands = node.create_publisher(Float64MultiArray, "joint_velocity_controller/commands", 1)
node.create_timer(0.02, lambda: commands.publish(Float64MultiArray(data={command})))
rclpy.spin(node)
"""
        process = stack.enter_context(subprocess.Popen([sys.executable, "-c", program]))
        stack.callback(process.kill)
        return process

    with running([NodeSpec("sim_arm", {"scene": str(SCENE)})], probe.namespace), ExitStack() as stack:
        first = sender(TURN)
        probe.wait_for(lambda: speed(probe) > 0.1)
        first.kill()
        probe.wait_for(lambda: speed(probe) < 0.01 and time.monotonic() - probe.commands()[0][-1] > 0.5)
        sender(TURN)
        probe.wait_for(lambda: speed(probe) > 0.1, 10)
        sender(TURN)
        probe.wait_for(lambda: speed(probe) < 0.01 and says(probe, "has a second publisher"), 10)
