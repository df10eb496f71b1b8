"""An arm on loopback: the Kortex protocol in front, the simulated arm behind, and faults to order."""

import gc
import socket
import threading
import time
from contextlib import suppress

import kortex_wire as wire
import numpy as np

from apg_ros.arm.robot import TICK, gen3_lite
from apg_ros.backends.mujoco_arm import MujocoArm
from apg_ros.settings import SimSettings

PASSWORD = "only-for-these-tests"
HOME = np.array([0, -0.28, 1.309, 0, -1.047, 0])
NAMES = {identifier: name for name, (identifier, _, _) in wire.CALLS.items()}
SPEEDS = "SendJointSpeedsCommand"


class Refusal(Exception):
    """Holds an error sub-code."""


class KortexServer:
    """Keeps a velocity for ever, unless the session that sent it stays silent for its connection time-out."""

    def __init__(self):
        self.calls = []  # time of arrival, name, request
        self.halts = []  # when the connection time-out stopped the arm
        self.motion, self.contacts = [], set()  # rows of time and six positions
        self.speeds = np.zeros(6)  # in force, rad/s
        self.mode, self.state, self.joints, self.fault_bank, self.closure = 2, 7, 6, 0, 0.0
        self.hard = np.degrees([gen3_lite().speed_limit, gen3_lite().acceleration_limit])
        self.soft = self.hard.copy()
        self.refusals = {}  # sub-code by call
        self.cycle = TICK  # s between two servings of the TCP port
        self.lost_feedback = 0  # datagrams still to drop
        self.mute = self.unplugged = self.seized = self.mode_stuck = False
        self.degrees = None  # positions to report in place of the true ones
        self._lock, self._open, self._peers = threading.RLock(), True, []
        self._heard, self._timeout = time.monotonic(), np.inf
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

    def hang_up(self):
        for peer in self._peers:
            with suppress(OSError):
                peer.shutdown(socket.SHUT_RDWR)
            peer.close()

    def drive(self, speeds):
        with self._lock:
            self._catch_up()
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
                if self.speeds.any() and self._time - self._heard > self._timeout:
                    self.halts.append(self._time)
                    self.drive(np.zeros(6))

    def _accept(self):
        with suppress(OSError):
            while True:
                peer, _ = self._tcp.accept()
                peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self._peers.append(peer)
                threading.Thread(target=self._serve_tcp, args=[peer], daemon=True).start()

    def _serve_tcp(self, peer):
        with suppress(OSError), peer.makefile("rb") as stream:
            for data in wire.frames(stream):
                if not self.unplugged:
                    self._heard, call = time.monotonic(), self._receive(data)
                    time.sleep(-time.monotonic() % self.cycle)
                    reply = self._answer(*call)
                    if not self.mute:
                        peer.sendall(wire.prefixed(reply))

    def _serve_udp(self):
        with suppress(OSError):
            while (received := self._udp.recvfrom(65507))[0]:
                if self.lost_feedback:
                    self.lost_feedback -= 1
                elif not self.unplugged:
                    self._udp.sendto(self._answer(*self._receive(received[0])), received[1])

    def _receive(self, data):
        frame = wire.decode(wire.FRAME, data)
        name = NAMES[frame.header.service & 0xFFFFFFF]
        request = wire.decode(wire.CALLS[name][1], frame.payload)
        self.calls.append((time.monotonic(), name, request))
        return name, request, frame.header.message & 0xFFFF

    def _answer(self, name, request, number):
        identifier, _, schema = wire.CALLS[name]
        try:
            payload, sub_error = wire.encode(schema, self._obey(name, request) or {}), 0
        except Refusal as refusal:
            payload, sub_error = b"", refusal.args[0]
        return wire.frame(wire.RESPONSE, 7 << 16 | number, identifier, payload, sub_error)

    def _obey(self, name, request):
        if name in self.refusals:
            raise Refusal(self.refusals[name])
        match name:
            case "CreateSession":
                if (request.username, request.password) != ("admin", PASSWORD):
                    raise Refusal(15)
                self._timeout = request.connection_inactivity_timeout / 1000
            case "SendJointSpeedsCommand":
                if self.state == 4 or self.mode != 2:
                    raise Refusal(22 if self.state == 4 else 75)
                if [joint.joint_identifier for joint in request.joint_speeds] != list(range(6)):
                    raise Refusal(3)
                self.drive(np.radians([joint.value for joint in request.joint_speeds]))
            case "Stop":
                self.drive(np.zeros(6))
            case "SendGripperCommand":
                (finger,) = request.gripper.finger
                if (request.mode, finger.finger_identifier) != (3, 1):
                    raise Refusal(3)
                self.closure = finger.value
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
            reading = self._catch_up()
        positions = np.degrees(reading.position) % 360 if self.degrees is None else self.degrees
        joints = [{"position": q, "velocity": v} for q, v in zip(positions, np.degrees(reading.velocity), strict=True)]
        joints[2]["fault_bank_a"] = self.fault_bank
        state = 6 if self.mode == 3 else 9 if self.state == 7 and self.speeds.any() else self.state
        gripper = {"gripper_feedback": {"motor": [{"position": 100 * self.closure}]}}
        return {"base": {"active_state": state}, "actuators": joints, "interconnect": gripper}
