"""The arm's calls in SI units. The arm itself speaks degrees, and gives positions from 0 to 360."""

import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from importlib import import_module

import numpy as np

from apg_ros.backends.interface import Reading
from apg_ros.backends.kortex.api import kortex_api
from apg_ros.backends.kortex.session import (
    FAULTED,
    PATIENCE,
    SESSION_TIMEOUT,
    TAKEN_OVER,
    WRONG_MODE,
    Login,
    NoReplyError,
    Session,
)
from apg_ros.errors import ArmError

SINGLE_LEVEL_SERVOING = 2
ANGULAR_JOYSTICK = 1
GRIPPER_POSITION = 3
# The arm's states:
IN_FAULT = 4
LOW_LEVEL = 6
READY = 7
PLAYING_SEQUENCE = 8
MANUALLY_CONTROLLED = 9


@dataclass(frozen=True, eq=False)
class Feedback(Reading):
    """A reading whose ``time`` is when it was asked for, on the steady clock."""

    trouble: str = ""  # why the arm cannot take joint speeds, if so
    controlled: bool = False  # whether some client is giving it speeds
    connection: int = 0  # the one whose command last changed the arm's state


class Client:
    """Commands go over TCP, and feedback over UDP, since each TCP call takes a whole tick. Opening changes nothing."""

    def __init__(self, login: Login) -> None:
        self._api = api = kortex_api()
        self._login = login
        with ExitStack() as opened:
            self.commands = Session(login, api.TCPTransport, login.command_port)
            opened.callback(self.commands.close)
            self._readings = Session(login, api.UDPTransport, login.feedback_port)
            opened.callback(self._readings.close)
            self._cyclic = api.BaseCyclicClient(self._readings.router)
            self._base = api.BaseClient(self.commands.router)
            # Feedback moves nothing, so its link may rest. The short time-out comes last, in case the arm keeps one.
            self._readings.log_in(SESSION_TIMEOUT)
            self.commands.log_in(login.connection_timeout)
            if (count := self.commands.call(self._base.GetActuatorCount).count) != 6:
                raise ArmError(f"the arm at {login.robot_ip} has {count} joints, so it is not a Gen3 Lite")
            opened.pop_all()

    def reconnect(self, patience: float = PATIENCE) -> None:
        """Make the command link anew."""
        self.commands.close()
        self.commands = Session(self._login, self._api.TCPTransport, self._login.command_port, patience)
        self._base = self._api.BaseClient(self.commands.router)
        self.commands.log_in(self._login.connection_timeout)

    def revive(self) -> None:
        """Reconnect if the arm may have destroyed the command link for its silence. Only for an arm at rest."""
        if self.commands.lapsed:
            self.reconnect()

    def close(self) -> None:
        self.commands.close()
        self._readings.close()

    def feedback(self, timeout: float = PATIENCE) -> Feedback:
        asked = time.monotonic()
        reply = self._readings.call(self._cyclic.RefreshFeedback, timeout=timeout)
        joints = np.array([[joint.position, joint.velocity] for joint in reply.actuators])
        if joints.shape != (6, 2) or not np.isfinite(joints).all():
            raise ArmError("the arm's feedback is not six finite positions and velocities")
        parts = {"the base": reply.base} | {f"joint_{n}": joint for n, joint in enumerate(reply.actuators, 1)}
        faults = [
            f"{name}: banks {part.fault_bank_a:#x}, {part.fault_bank_b:#x}"
            for name, part in parts.items()
            if part.fault_bank_a or part.fault_bank_b
        ]
        motors = reply.interconnect.gripper_feedback.motor
        return Feedback(
            asked,
            position=np.radians((joints[:, 0] + 180) % 360 - 180),
            velocity=np.radians(joints[:, 1]),
            closure=motors[0].position / 100 if motors else None,
            trouble=f"{FAULTED} ({'; '.join(faults)})" if faults else _state_trouble(reply.base.active_state),
            controlled=reply.base.active_state == MANUALLY_CONTROLLED,
            connection=reply.base.active_state_connection_identifier,
        )

    def limits(self) -> np.ndarray:
        """The lower of the hard and soft limits: speeds, rad/s, over accelerations, rad/s². Infinite if not given."""
        mode = self._api.ControlConfig_pb2.ControlModeInformation(control_mode=ANGULAR_JOYSTICK)
        limits = np.full((2, 6), np.inf)
        for question, *request in ("GetKinematicHardLimits",), ("GetKinematicSoftLimits", mode):
            self.revive()
            config = self._api.ControlConfigClient(self.commands.router)
            try:
                reply = self.commands.call(getattr(config, question), *request)
            except NoReplyError:
                raise
            except ArmError:
                continue  # not every firmware has both
            for row, given in zip(limits, (reply.joint_speed_limits, reply.joint_acceleration_limits), strict=True):
                if len(values := np.radians(list(given))) == 6:
                    np.minimum(row, values, out=row, where=values > 0)
        return limits

    def firmware(self) -> str:
        with suppress(ArmError, ImportError):
            stubs = import_module("kortex_api.autogen.client_stubs.DeviceConfigClientRpc")
            self.revive()
            reply = self.commands.call(stubs.DeviceConfigClient(self.commands.router).GetFirmwareVersion)
            return f"{'.'.join(map(str, reply.firmware_version.to_bytes(4)))} ({reply.firmware_version:#010x})"
        return "not given"

    def single_level(self, timeout: float = PATIENCE) -> bool:
        """Whether the arm is in the servoing mode that takes joint speeds."""
        return self.commands.call(self._base.GetServoingMode, timeout=timeout).servoing_mode == SINGLE_LEVEL_SERVOING

    def select_single_level(self) -> None:
        mode = self._api.Base_pb2.ServoingModeInformation(servoing_mode=SINGLE_LEVEL_SERVOING)
        self.revive()
        self.commands.call(self._base.SetServoingMode, mode)

    def send_speeds(self, velocities: np.ndarray, timeout: float) -> None:
        """Six joint velocities, rad/s. They never expire: the arm ignores the message's ``duration``."""
        speeds = self._api.Base_pb2.JointSpeeds()
        for joint, value in enumerate(np.degrees(velocities).tolist()):
            speeds.joint_speeds.add(joint_identifier=joint, value=value)
        self.commands.call(self._base.SendJointSpeedsCommand, speeds, timeout=timeout)

    def send_gripper(self, closure: float, timeout: float) -> None:
        """From 0, open, to 1, closed."""
        command = self._api.Base_pb2.GripperCommand(mode=GRIPPER_POSITION)
        command.gripper.finger.add(finger_identifier=1, value=closure)
        self.commands.call(self._base.SendGripperCommand, command, timeout=timeout)

    def stop(self, timeout: float) -> None:
        self.commands.call(self._base.Stop, timeout=timeout)

    def clear_faults(self) -> None:
        self.revive()
        self.commands.call(self._base.ClearFaults)


def _state_trouble(state: int) -> str:
    known = {
        READY: "",
        MANUALLY_CONTROLLED: "",
        IN_FAULT: FAULTED,
        LOW_LEVEL: WRONG_MODE,
        PLAYING_SEQUENCE: TAKEN_OVER,
    }
    return known.get(state, f"the arm is not ready: its state is {state}; see its Web App")
