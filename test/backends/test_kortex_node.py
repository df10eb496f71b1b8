"""The real node, a client, and an arm on loopback that has the faults that other people have met."""

import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from kortex_rig import CLIENTS, Rig, use_client
from kortex_server import HALTS, HANGS_UP, HOME, PASSWORD, SPEEDS, KortexServer

from apg_ros.ros import topics

DEADLINE = 0.2  # s from a fault to zeros or a stop on the wire


@pytest.fixture(params=CLIENTS)
def rig(request, probe, monkeypatch, tmp_path):
    use_client(monkeypatch, request.param)
    with KortexServer() as server:
        rig = Rig(probe, server, tmp_path / "log")
        yield rig
        rig.close()


@pytest.mark.parametrize("rig", ["stand-in", "genuine"], indirect=True)
def test_a_session_from_login_to_logout(rig):
    server, probe = rig.server, rig.probe
    server.mode, server.degrees = 3, [359.99, 344, 75, 0.01, 300, 0]
    server.soft[0, 0], server.soft[1], server.hard[1, 1], server.hard[0, 5] = 20, 0, 10, 500
    rig.start()
    assert (server.mode, rig.fault) == (2, "")
    assert probe.last(topics.ARM_REACTION).data == pytest.approx(0.2)
    assert not server.named("ClearFaults", SPEEDS)
    assert [login.connection_inactivity_timeout for _, login in server.named("CreateSession")] == [10_000, 150]
    limits = [[np.radians(20), 1, 1, 1, 1, 1.57], [1, np.radians(10), 0.4, 1, 10, 10]]
    assert np.reshape(probe.last(topics.ARM_LIMITS).data, (2, 6)) == pytest.approx(np.array(limits), rel=1e-5)
    state = probe.last(topics.JOINT_STATES)
    assert state.name == [*(f"joint_{number}" for number in range(1, 7)), "right_finger_bottom_joint"]
    assert list(state.position) == pytest.approx([0, -0.279, 1.309, 0, -1.047, 0, 0], abs=1e-3)

    assert probe.call("kortex_arm/close_gripper").success
    probe.wait_for(lambda: probe.last(topics.JOINT_STATES).position[6] == pytest.approx(0.8), 5)
    assert probe.call("kortex_arm/open_gripper").success
    probe.wait_for(lambda: probe.last(topics.JOINT_STATES).position[6] == 0, 5)

    rig.move([-5, 0.1, 0, 0, 0, 0])
    assert server.sent()[-1][1] == pytest.approx([-20, 5.73, 0, 0, 0, 0], abs=0.01)
    probe.wait_for(lambda: probe.last(topics.JOINT_STATES).velocity[1] == pytest.approx(0.1, abs=0.005), 5)
    assert "moving" in probe.call("kortex_arm/close_gripper").message

    rig.process.terminate()
    assert rig.process.wait(10) == 0
    assert not server.speeds.any()
    assert len(server.named("CloseSession")) == 2
    assert not server.named("KeepAlive") and not server.lapses
    assert not any(sent.duration for _, sent in server.named(SPEEDS))
    assert PASSWORD not in rig.log.read_text()


def test_silent_and_bad_commands_stop_the_arm(rig):
    rig.start().move()
    rig.command = None
    time.sleep(0.05)
    assert rig.stop_time(rig.last_command) < DEADLINE
    for bad in [0, np.nan, 0, 0, 0, 0], [0.1] * 7:
        since, rig.command = rig.move(), bad
        assert rig.stop_time(since) < DEADLINE
        rig.probe.wait_for(lambda: not rig.server.speeds.any(), 5)
    assert np.isfinite([speeds for _, speeds in rig.server.sent()]).all()


@pytest.mark.parametrize(
    ("name", "value", "reason"),
    [
        ("lost_feedback", 10**6, "no feedback"),
        ("degrees", [np.nan] * 6, "no feedback"),
        ("mute", True, "no reply"),
        ("state", 4, "in fault"),
        ("fault_bank", 0x40, "joint_3: banks 0x40"),
        ("mode", 3, "single-level"),
        ("state", 8, "another client"),
        ("refusals", {SPEEDS: 130}, "another client"),
        ("reported", (9, 99), "another client"),  # it has taken over
        ("reported", (7, 99), "another client"),  # it has stopped the arm
        ("refusals", {SPEEDS: 25}, "in emergency stop"),
    ],
)
def test_a_fault_stops_the_arm_until_it_is_cleared(rig, name, value, reason):
    since, healthy = rig.start().move(), getattr(rig.server, name)
    setattr(rig.server, name, value)
    assert rig.stop_time(since) < DEADLINE
    rig.probe.wait_for(lambda: reason in rig.fault, 5)
    setattr(rig.server, name, healthy)
    rig.stays_stopped(reason)
    rig.recover()
    rig.move()


def test_the_stop_service_latches(rig):
    since = rig.start().move()
    assert rig.probe.call("kortex_arm/stop").success
    answered = time.monotonic()
    assert since + rig.stop_time(since) < answered + DEADLINE
    assert "still being commanded" in rig.probe.call("kortex_arm/clear_faults").message
    assert not rig.probe.call("kortex_arm/close_gripper").success
    rig.stays_stopped("kortex_arm/stop")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_stops_the_arm(rig, number):
    since = rig.start().move()
    rig.process.send_signal(number)
    assert rig.stop_time(since) < DEADLINE
    assert rig.process.wait(10) == 0
    assert not any(rig.server.sent()[-1][1])
    assert "Traceback" not in rig.log.read_text()


@pytest.mark.parametrize("meaning", [HALTS, HANGS_UP])
def test_the_arm_halts_by_itself_if_the_node_freezes(rig, meaning):
    """An arm that only hangs up cannot, so the node connects again to stop it, as soon as it wakes."""
    rig.server.on_silence = {meaning}
    rig.start().move()
    with rig.frozen() as since:
        lapsed = rig.probe.wait_for(lambda: rig.server.lapses, 5)[0]
        assert lapsed - since < DEADLINE + 0.025  # the call under way is answered first
        rig.probe.wait_for(lambda: rig.server.speeds.any() == (meaning == HANGS_UP), 5)
    rig.probe.wait_for(lambda: rig.server.stopped(lapsed), 5)
    rig.stays_stopped("stalled")
    assert not rig.server.speeds.any() and "emergency stop" not in rig.fault
    assert not any(any(speeds) for _, speeds in rig.server.sent(lapsed))
    rig.recover()
    rig.move()


@pytest.mark.parametrize("meaning", [HALTS, HANGS_UP])
def test_a_freeze_at_rest_is_no_fault(rig, meaning):
    rig.server.on_silence = {meaning}
    moved = rig.start().move()
    rig.command = np.zeros(6)
    rig.probe.wait_for(lambda: rig.server.named("GetServoingMode", since=rig.server.stopped(moved) or np.inf), 5)
    with rig.frozen():
        rig.probe.wait_for(lambda: rig.server.lapses, 5)
    rig.move()


def test_a_velocity_that_a_freeze_overtook_is_never_sent(rig):
    program = f"""
import time, numpy
from apg_ros.backends.kortex.arm import KortexArm, Login
arm = KortexArm(Login("127.0.0.1", **{rig.server.ports}))
call = arm._client._base.SendJointSpeedsCommand
def frozen(*request, options):
    time.sleep(0.3 if request[0].joint_speeds[0].value else 0)
    return call(*request, options=options)
arm._client._base.SendJointSpeedsCommand = frozen
while not arm.fault:
    time.sleep(0.01), arm.advance(0), arm.read(), arm.command(numpy.full(6, 0.1))
arm.close()
print(arm.fault)
"""
    assert "stalled" in subprocess.check_output([sys.executable, "-c", program], text=True, timeout=60)
    assert not any(any(speeds) for _, speeds in rig.server.sent())


def test_the_arm_stops_if_the_loop_hangs_while_its_process_lives(rig):
    program = f"""
import time, numpy
from apg_ros.backends.kortex.arm import KortexArm, Login
arm = KortexArm(Login("127.0.0.1", **{rig.server.ports}))
for _ in range(10):
    time.sleep(0.025), arm.advance(0), arm.read(), arm.command(numpy.full(6, 0.1))
print(time.monotonic())
time.sleep(0.6)
print(arm.fault)
"""
    hung, fault = subprocess.check_output([sys.executable, "-c", program], text=True, timeout=60).splitlines()
    assert any(rig.server.sent()[0][1]) and "stalled" in fault
    assert rig.stop_time(float(hung)) < DEADLINE


@pytest.mark.parametrize("cut", ["unplugged", "hung up"])
def test_a_lost_link_latches_and_can_be_made_again(rig, cut):
    since = rig.start().move()
    rig.server.unplugged = True
    if cut == "hung up":
        rig.server.hang_up()
    halted = rig.probe.wait_for(lambda: rig.server.halts, 5)[0]
    print(f"halted after {1000 * (halted - since):.0f} ms")
    assert halted - since < DEADLINE + 0.025  # the call under way is served first
    rig.stays_stopped("emergency stop")
    assert rig.probe.heard[topics.JOINT_STATES][-1][0] < since + 0.1, "old feedback was published as new"
    rig.server.unplugged = False
    rig.recover()
    rig.move()


def test_one_lost_datagram_is_not_a_fault(rig):
    rig.start().move()
    rig.server.lost_feedback = 1
    time.sleep(0.5)
    assert (rig.server.lost_feedback, rig.fault) == (0, "")
    assert rig.server.speeds.any()


def test_the_newest_command_wins_and_a_slow_link_is_reported(rig):
    began = time.monotonic()
    rig.start().period = 0.01
    since = rig.move(lambda: [0, 0, 0, 0, 0, 0.01 * (time.monotonic() - began)])  # each says when it was made
    time.sleep(1)
    rig.server.cycle = 0.001
    time.sleep(1)
    assert len(rig.server.named(SPEEDS, "GetServoingMode", since=since)) < 46 * (time.monotonic() - since)
    rig.server.cycle = 0.05
    rig.probe.wait_for(lambda: "well under 40 Hz" in rig.probe.diagnostics("kortex_arm")[-1], 10)
    ages = [when - began - 100 * np.radians(speeds[5]) for when, speeds in rig.server.sent(since)]
    assert np.median(ages[-20:]) < 0.05


@pytest.mark.parametrize(("reported", "reason"), [(None, "another client has control"), ((7, 0), "moving unasked")])
def test_a_resting_arm_is_left_alone_and_motion_by_another_client_latches(rig, reported, reason):
    rig.start().command = np.zeros(6)
    rig.probe.wait_for(lambda: len(rig.probe.commands()[0]) > 10)
    assert not rig.server.sent()
    rig.server.reported = reported
    rig.server.drive(np.array([0.1, 0, 0, 0, 0, 0]), connection=99)
    rig.probe.wait_for(lambda: reason in rig.fault, 10)
    rig.probe.wait_for(lambda: not rig.server.speeds.any(), 5)


def test_a_fault_at_start_is_cleared_only_on_request(rig):
    rig.server.state = 4
    rig.start().command = [0.1] * 6
    rig.stays_stopped("in fault")
    assert not rig.server.named("ClearFaults")
    assert list(rig.probe.last(topics.JOINT_STATES).position[:6]) == pytest.approx(HOME, abs=1e-3)
    rig.recover()
    rig.move()


def test_a_mode_that_does_not_take_is_a_fault(rig):
    rig.server.mode, rig.server.mode_stuck = 3, True
    rig.start().command = [0.1] * 6
    rig.stays_stopped("single-level")


def test_limits_that_the_arm_withholds_come_from_the_urdf(rig):
    rig.server.refusals = {"GetKinematicHardLimits": 1, "GetKinematicSoftLimits": 1}
    assert list(rig.start().probe.last(topics.ARM_LIMITS).data) == [1, 1, 1, 1, 1, 1.57, 1, 0.5, 0.4, 1, 10, 10]
    assert "did not give all its limits" in rig.log.read_text()


def test_the_node_refuses_to_start_and_says_why(rig, monkeypatch):
    def refusal(**parameters):
        status, said = rig.launch(**parameters).wait(30), rig.log.read_text()
        assert "Traceback" not in said
        return status, said

    for parameters, words in ({"robot_ip": ""}, "'robot_ip' is needed"), ({"connection_timeout": 9.0}, "not 9.0"):
        status, said = refusal(**parameters)
        assert status == 2 and words in said
    assert not rig.server.calls
    assert "does not know this user" in refusal(username="nobody")[1]
    rig.server.refusals = {"GetActuatorCount": 21}
    assert "still starting up" in refusal()[1]
    rig.server.refusals, rig.server.joints = {}, 7
    assert "not a Gen3 Lite" in refusal()[1]
    monkeypatch.setenv("KORTEX_PASSWORD", "a-wrong-one")
    status, said = refusal()
    assert status == 1 and "KORTEX_PASSWORD" in said and "a-wrong-one" not in said
    assert not rig.server.named("SetServoingMode", "Stop", SPEEDS)
