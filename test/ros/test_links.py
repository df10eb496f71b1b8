"""The links between nodes: other people's nodes come and go, and send as they please, and nothing is disturbed."""

import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np
import pytest
from rclpy.event_handler import PublisherEventCallbacks
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, String
from support import POLICY, ROOT, SCENE

from apg_ros.ros import topics
from apg_ros.ros.system import NodeSpec, running, simulation
from apg_ros.runtime.inputs import STALE

PROFILE_VARIABLES = "FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE"


def uses_shared_memory(process):
    return "/dev/shm/fast" in Path(f"/proc/{process.pid}/maps").read_text()


def udp_ports(process):
    sockets = set()
    for link in Path(f"/proc/{process.pid}/fd").iterdir():
        with suppress(FileNotFoundError):
            sockets.add(os.readlink(link))
    rows = [line.split() for line in Path("/proc/net/udp").read_text().splitlines()[1:]]
    return {int(row[1].split(":")[1], 16) for row in rows if f"socket:[{row[9]}]" in sockets}


def test_nodes_that_join_and_then_leave_die_or_hang_never_hold_up_states_or_commands(probe):
    sent = {topics.JOINT_STATES: [], topics.COMMANDS: []}  # when, s

    def note_times(kind, topic):
        probe.node.create_subscription(
            kind, topic, lambda _, info: sent[topic].append(info["source_timestamp"] / 1e9), 1000
        )

    with running(simulation(SCENE, POLICY, send_goal=False), probe.namespace) as processes, ExitStack() as stack:
        probe.wait_for(lambda: probe.says("no goal"), 120)
        assert not any(map(uses_shared_memory, processes.values()))
        note_times(JointState, topics.JOINT_STATES)
        note_times(Float64MultiArray, topics.COMMANDS)
        for number, ending in enumerate(2 * [signal.SIGSTOP, signal.SIGKILL, None]):
            command = [sys.executable, ROOT / "test/helpers/visitor.py", probe.namespace, str(0.01 + number / 1000)]
            visitor = stack.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
            stack.callback(visitor.kill)
            assert visitor.stdout.readline() == b"True\n" and uses_shared_memory(visitor)
            if ending:
                visitor.send_signal(ending)
            else:
                visitor.stdin.close()
        ended = time.time()
        probe.wait_for(lambda: all(times[-1] > ended + 1 for times in sent.values()))
    for topic, times in sent.items():
        longest = np.diff([when for when in times if when < ended + 1]).max()
        print(f"{topic}: the longest gap was {1000 * longest:.0f} ms")
        assert longest < STALE


def test_our_profile_loads_quietly_and_stays_on_this_host(probe, capfd):
    multicast_port = 7400 + 250 * int(os.environ["ROS_DOMAIN_ID"])
    with running([NodeSpec("command_watchdog")], probe.namespace) as processes:
        probe.wait_for(lambda: probe.says("watching", "command_watchdog"))
        (process,) = processes.values()
        assert not uses_shared_memory(process)
        ports = udp_ports(process)
        assert multicast_port not in ports and any(0 < port - multicast_port < 250 for port in ports)
    said = "".join(capfd.readouterr())
    assert "PROFILES_FILE" not in said and "XMLPARSER" not in said


@pytest.mark.realtime
def test_a_profile_that_does_not_load_leaves_the_node_with_no_socket(tmp_path):
    (tmp_path / "broken.xml").write_text("<profiles>")
    program = f"""
import rclpy
from apg_ros.ros import transport
transport.resource = lambda _: {str(tmp_path / "broken.xml")!r}
with transport.udp_only():
    rclpy.init()
node = rclpy.create_node("lonely")
print("started", flush=True)
input()
"""
    with subprocess.Popen([sys.executable, "-c", program], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert any(line.endswith(b"started\n") for line in process.stdout)
        assert uses_shared_memory(process) and not udp_ports(process)
        process.communicate(b"\n")


@pytest.mark.parametrize("variable", PROFILE_VARIABLES)
def test_a_user_s_own_profile_wins_under_either_name(probe, variable, monkeypatch, tmp_path, capfd):
    port = 7400 + 250 * int(os.environ["ROS_DOMAIN_ID"]) + 249
    (tmp_path / "own.xml").write_text(f"""<profiles xmlns="http://www.eprosima.com">
      <participant profile_name="own" is_default_profile="true"><rtps><defaultUnicastLocatorList>
        <locator><udpv4><address>127.0.0.1</address><port>{port}</port></udpv4></locator>
      </defaultUnicastLocatorList></rtps></participant></profiles>""")
    monkeypatch.setenv(variable, str(tmp_path / "own.xml"))
    with running([NodeSpec("command_watchdog")], probe.namespace) as processes:
        probe.wait_for(lambda: probe.says("watching", "command_watchdog"))
        assert port in udp_ports(processes["command_watchdog"])
    assert "deprecated" not in "".join(capfd.readouterr())


def test_the_watchdog_reports_a_second_publisher_while_it_sends(probe):
    probe.record(String, topics.ARM_FAULT, topics.LATCHED)
    first, second = (probe.node.create_publisher(Float64MultiArray, topics.COMMANDS, 1) for _ in range(2))
    senders = []

    def send():
        for sender in senders:
            sender.publish(topics.vector_message(np.full(6, 0.1)))

    def hear(count):
        since = time.monotonic()
        probe.wait_for(lambda: len(probe.commands(since)[0]) > count)

    probe.node.create_timer(0.025, send)
    with running([NodeSpec("command_watchdog")], probe.namespace):
        probe.meet("command_watchdog")
        for _ in range(2):  # its own zeros, between two spells of commands, are no rival
            senders = [first]
            hear(10)
            senders = []
            hear(2)
        assert [fault.data for _, fault in probe.heard[topics.ARM_FAULT]] == [""]
        senders = [first, second]
        probe.wait_for(lambda: "commands has a second publisher" in probe.last(topics.ARM_FAULT).data, 5)
        probe.wait_for(lambda: probe.says("second publisher", "command_watchdog"), 5)
        senders = [first]
        probe.wait_for(lambda: not probe.last(topics.ARM_FAULT).data, 10)


def test_a_default_publisher_is_heard_at_once_and_gets_no_warning(probe):
    heard, warnings = [], []
    topics.latest(probe.node, String, "words", lambda message, _: heard.append(message.data))
    events = PublisherEventCallbacks(incompatible_qos=warnings.append)
    probe.node.create_publisher(String, "words", 10, event_callbacks=events).publish(String(data="first"))
    probe.wait_for(lambda: heard == ["first"], 5)
    probe.meet("probe")  # so any event has been handled
    assert not warnings


def test_a_listener_counts_the_publishers_that_have_gone_too(probe):
    heard = {}
    topics.listen(probe.node, String, "words", lambda message, _, count: heard.setdefault(message.data, count))
    for word in "ab":
        sender = probe.node.create_publisher(String, "words", topics.LATCHED)
        sender.publish(String(data=word))
        probe.wait_for(lambda word=word: word in heard, 5)
        probe.node.destroy_publisher(sender)
    assert heard == {"a": 1, "b": 2}


def test_a_latched_past_is_heard_and_does_not_override_what_came_after_it(probe):
    quality = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    sender = probe.node.create_publisher(String, "words", quality)
    for word in "abc":
        sender.publish(String(data=word))
    built, replaced = [], []
    topics.listen(probe.node, String, "words", lambda message, number, _: built.append((number, message.data)))
    topics.latest(probe.node, String, "words", lambda message, _: replaced.append(message.data))
    sender.publish(String(data="d"))
    probe.wait_for(lambda: set(built) == set(enumerate("abcd", 1)) and built[-1][1] == "d" and "d" in replaced, 5)
    assert replaced == sorted(replaced)

    # Once it has gone, nothing is left that would make a plain publisher warn.
    name = sender.topic_name
    probe.node.destroy_publisher(sender)
    probe.wait_for(
        lambda: all(
            each.qos_profile.durability == DurabilityPolicy.VOLATILE
            for each in probe.node.get_subscriptions_info_by_topic(name)
        ),
        5,
    )
