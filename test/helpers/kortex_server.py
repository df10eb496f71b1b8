"""An arm on loopback: the Kortex protocol in front, the simulated arm behind, and faults to order."""

import gc
import itertools
import select
import socket
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field

import kortex_wire as wire
import numpy as np

from apg_ros.arm.robot import TICK, gen3_lite
from apg_ros.backends.mujoco_arm import MujocoArm
from apg_ros.errors import ArmError
from apg_ros.settings import SimSettings

PASSWORD = "only-for-these-tests"
HOME = np.array([0, -0.28, 1.309, 0, -1.047, 0])
NAMES = {identifier: name for name, (identifier, _, _) in wire.CALLS.items()}
SPEEDS = "SendJointSpeedsCommand"
# What the connection time-out does. Kinova's documents say the first, and its ROS driver's say the second.
HALTS, HANGS_UP = "halts", "hangs up"


class Refusal(Exception):
    """Holds an error sub-code."""


@dataclass
class Link:
    identifier: int
    timeout: float = 60.0  # s
    heard: float = field(default_factory=time.monotonic)

    def time_left(self):
        return max(self.heard + self.timeout - time.monotonic(), 0.0)


class KortexServer:
    """Keeps a velocity for ever, unless the link that sent it stays silent for its time-out, and that halts it."""

    def __init__(self):
        self.on_silence = {HALTS, HANGS_UP}
        self.lapses = []  # when a link's time-out ran out
        self.calls = []  # time of arrival, name, request
        self.halts = []  # when the connection time-out stopped the arm
        self.motion, self.contacts = [], set()  # rows of time and six positions
        self.closures = []  # the gripper's, at each of those
        self.speeds = np.zeros(6)  # in force, rad/s
        self.mode, self.state, self.joints, self.fault_bank = 2, 7, 6, 0
        self.hard = np.degrees([gen3_lite().speed_limit, gen3_lite().acceleration_limit])
        self.soft = self.hard.copy()
        self.refusals = {}  # sub-code by call
        self.cycle = TICK  # s between two servings of the TCP port
        self.lost_feedback = 0  # datagrams still to drop
        self.mute = self.unplugged = self.seized = self.mode_stuck = False
        self.degrees = None  # positions to report in place of the true ones
        self.reported = None  # likewise, a state and the connection that caused it
        self._lock, self._open, self._peers = threading.RLock(), True, []
        self._identifiers = itertools.count(20)
        self._driver = self._changer = 0  # the connections that last gave speeds, and last changed the state
        self._tcp, self._udp = socket.create_server(("127.0.0.1", 0)), socket.socket(type=socket.SOCK_DGRAM)
        self._udp.bind(("127.0.0.1", 0))
        self.ports = {"command_port": self._tcp.getsockname()[1], "feedback_port": self._udp.getsockname()[1]}
        self.place(HOME)

    def __enter__(self):
        gc.disable()  # a full collection in the tests' process would look like a lost link
        for job in self._simulate, self._accept, self._serve_udp:
            threading.Thread(target=job, daemon=True).start()
        return self

    def __exit__(self, *_):
        gc.enable()
        self._open = False
        self._peers += [self._tcp, self._udp]
        self.hang_up()

    def place(self, pose, obstacles=()):
        # With the wait for the next cycle, a command acts after the 60 to 85 ms that a real arm takes.
        arm = MujocoArm(obstacles, SimSettings(delay=0.06))
        arm.reset(pose)
        with self._lock:
            self.arm, self._time = arm, time.monotonic()
            self.motion.clear()
            self.closures.clear()

    def hang_up(self):
        for peer in self._peers:
            with suppress(OSError):
                peer.shutdown(socket.SHUT_RDWR)
            peer.close()

    def drive(self, speeds, connection):
        with self._lock:
            self._catch_up()
            if speeds.any() != self.speeds.any():
                self._changer = connection
            self._driver = connection
            self.speeds = speeds
            self.arm.command(np.zeros(6) if self.seized else speeds)

    def named(self, *names, since=0.0):
        return [(when, request) for when, name, request in self.calls if name in names and when >= since]

    def sent(self, since=0.0):
        """When each speed command came, and its values in degrees a second."""
        return [(when, [joint.value for joint in sent.joint_speeds]) for when, sent in self.named(SPEEDS, since=since)]

    def stopped(self, since):
        """When zeros or a stop first came, or None."""
        zeros = [when for when, speeds in self.sent(since) if not any(speeds)]
        return min(zeros + [when for when, _ in self.named("Stop", since=since)], default=None)

    def _catch_up(self):
        before, self._time = self._time, time.monotonic()
        self.arm.advance(self._time - before)
        reading = self.arm.read()
        self.contacts.update(reading.contacts)
        return reading

    def _simulate(self):
        while self._open:
            time.sleep(0.005)
            with self._lock:
                reading = self._catch_up()
                if not self.motion or reading.time - self.motion[-1][0] > TICK - 0.001:
                    self.motion.append([reading.time, *reading.position])
                    self.closures.append(reading.closure)

    def _accept(self):
        with suppress(OSError):
            while True:
                peer, _ = self._tcp.accept()
                peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self._peers.append(peer)
                threading.Thread(target=self._serve_tcp, args=[peer], daemon=True).start()

    def _serve_tcp(self, peer):
        link = Link(next(self._identifiers))
        # A call that waits in the socket counts as heard, so a stall of this process is not taken for the client's.
        with suppress(OSError, ValueError), peer.makefile("rb", buffering=0) as stream:
            frames = wire.frames(stream)
            while True:
                if select.select([peer], [], [], link.time_left())[0]:
                    if (data := next(frames, None)) is None:
                        break
                    if not self.unplugged:
                        self._serve_call(peer, link, data)
                if not link.time_left() and (self.unplugged or not select.select([peer], [], [], 0)[0]):
                    self.lapses.append(time.monotonic())
                    self._time_out(link)
                    if HANGS_UP in self.on_silence:
                        peer.shutdown(socket.SHUT_RDWR)
                        break
        time.sleep(link.time_left())
        self._time_out(link)

    def _serve_call(self, peer, link, data):
        call = self._receive(data)
        time.sleep(-time.monotonic() % self.cycle)
        reply = self._answer(link, *call)
        link.heard = time.monotonic()
        if not self.mute:
            peer.sendall(wire.prefixed(reply))

    def _time_out(self, link):
        link.heard = time.monotonic()
        with self._lock:
            if HALTS in self.on_silence and self.speeds.any() and self._driver == link.identifier:
                self.drive(np.zeros(6), link.identifier)
                self.halts.append(link.heard)

    def _serve_udp(self):
        links = {}
        with suppress(OSError):
            while (received := self._udp.recvfrom(65507))[0]:
                data, address = received
                link = links.setdefault(address, Link(next(self._identifiers)))
                if self.lost_feedback:
                    self.lost_feedback -= 1
                elif HANGS_UP in self.on_silence and not link.time_left():
                    self.lapses.append(time.monotonic())
                elif not self.unplugged:
                    link.heard = time.monotonic()
                    self._udp.sendto(self._answer(link, *self._receive(data)), address)

    def _receive(self, data):
        frame = wire.decode(wire.FRAME, data)
        name = NAMES[frame.header.service & 0xFFFFFFF]
        request = wire.decode(wire.CALLS[name][1], frame.payload)
        self.calls.append((time.monotonic(), name, request))
        return name, request, frame.header.message & 0xFFFF

    def _answer(self, link, name, request, number):
        identifier, _, schema = wire.CALLS[name]
        try:
            payload, sub_error = wire.encode(schema, self._obey(link, name, request) or {}), 0
        except Refusal as refusal:
            payload, sub_error = b"", refusal.args[0]
        return wire.frame(wire.RESPONSE, 7 << 16 | number, identifier, payload, sub_error)

    def _obey(self, link, name, request):
        if name in self.refusals:
            raise Refusal(self.refusals[name])
        match name:
            case "CreateSession":
                if (request.username, request.password) != ("admin", PASSWORD):
                    raise Refusal(15 if request.username == "admin" else 16)
                link.timeout = request.connection_inactivity_timeout / 1000
            case "CloseSession":
                link.timeout = Link.timeout
            case "SendJointSpeedsCommand":
                if self.state == 4 or self.mode != 2:
                    raise Refusal(22 if self.state == 4 else 75)
                if [joint.joint_identifier for joint in request.joint_speeds] != list(range(6)):
                    raise Refusal(3)
                self.drive(np.radians([joint.value for joint in request.joint_speeds]), link.identifier)
            case "Stop":
                self.drive(np.zeros(6), link.identifier)
            case "SendGripperCommand":
                (finger,) = request.gripper.finger
                if (request.mode, finger.finger_identifier) != (3, 1):
                    raise Refusal(3)
                with self._lock, suppress(ArmError):
                    self._catch_up()
                    self.arm.grip(finger.value)
            case "ClearFaults":
                self.state, self.fault_bank = 7, 0
            case "SetServoingMode" if not self.mode_stuck:
                self.mode = request.servoing_mode
            case "GetServoingMode":
                return {"servoing_mode": self.mode}
            case "GetActuatorCount":
                return {"count": self.joints}
            case "GetFirmwareVersion":
                return {"firmware_version": 0x02030401}
            case "GetKinematicHardLimits" | "GetKinematicSoftLimits":
                return dict(zip(wire.LIMITS, self.hard if "Hard" in name else self.soft, strict=True))
            case "RefreshFeedback":
                return self._feedback()
        return None

    def _feedback(self):
        with self._lock:
            reading, controlled, changer = self._catch_up(), self.speeds.any(), self._changer
        positions = np.degrees(reading.position) % 360 if self.degrees is None else self.degrees
        joints = [{"position": q, "velocity": v} for q, v in zip(positions, np.degrees(reading.velocity), strict=True)]
        joints[2]["fault_bank_a"] = self.fault_bank
        state = 6 if self.mode == 3 else 9 if self.state == 7 and controlled else self.state
        gripper = {"gripper_feedback": {"motor": [{"position": 100 * reading.closure}]}}
        state, connection = self.reported or (state, changer)
        base = {"active_state": state, "active_state_connection_identifier": connection}
        return {"base": base, "actuators": joints, "interconnect": gripper}
