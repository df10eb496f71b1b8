"""One node over any arm: commands in, joint states out, and a watchdog between."""

import time
from collections.abc import Collection
from typing import Any

import numpy as np
from rclpy.time import Time
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64, Float64MultiArray, String

from apg_ros.arm.robot import FINGER_CLOSED, FINGER_JOINT, Robot
from apg_ros.backends.interface import Arm, Reading
from apg_ros.errors import ArmError
from apg_ros.ros import topics
from apg_ros.ros.senders import Senders
from apg_ros.ros.tunable_node import ERROR, OK, WARN, TunableNode

PERIOD = 0.01  # s between two joint states
COMMAND_TIMEOUT = 0.1  # s: the arm never lets a velocity expire, so this node does
LONGEST_STEP = 0.1  # s: after a longer stall, a simulated arm does not try to catch up


class ArmNode(TunableNode):
    def __init__(self, name: str, robot: Robot, groups: Collection[str] = ()) -> None:
        super().__init__(name, groups)
        self.robot = robot
        self.moving = False
        self._warning = ""
        self._contested = False  # from when a second publisher appears, until it has gone and zeros are asked for
        self.elapsed = 0.0  # s that have passed for the arm
        self.longest_step = LONGEST_STEP  # s: the most that it catches up at once
        self._touched: set[str] = set()

    def serve(self, arm: Arm) -> None:
        """Begin driving ``arm``."""
        self.arm = arm
        self._advanced = self._commanded = time.monotonic()
        self._states = self.create_publisher(JointState, topics.JOINT_STATES, 10)
        self._contacts = self.create_publisher(String, topics.CONTACTS, 10)
        topics.follow(self, Float64MultiArray, topics.COMMANDS, self._on_command, depth=1)
        topics.follow(self, Float64, topics.GRIPPER_COMMAND, self._on_gripper_command, depth=1)
        self.offer("open_gripper", lambda: self._grip_by_hand(0.0))
        self.offer("close_gripper", lambda: self._grip_by_hand(1.0))
        self._senders = Senders(self, topics.COMMANDS)
        self.every(PERIOD, self._step)
        self.every(0.5, self.report)

    def finish(self) -> None:
        try:
            self.arm.command(np.zeros(self.robot.joint_count))
        finally:
            self.arm.close()

    def publish(self, reading: Reading) -> None:
        self._states.publish(self.joint_state(reading))
        for contact in reading.contacts:
            self._contacts.publish(String(data=contact))
        self._touched.update(reading.contacts)

    def joint_state(self, reading: Reading) -> JointState:
        state = JointState(
            name=list(self.robot.joints), position=reading.position.tolist(), velocity=reading.velocity.tolist()
        )
        if reading.closure is not None:
            state.name.append(FINGER_JOINT)
            state.position.append(FINGER_CLOSED * reading.closure)
            state.velocity.append(0.0)  # the fingers' speed is not read
        state.header.stamp = self.now().to_msg()
        return state

    def now(self) -> Time:
        """The time to stamp a joint state with."""
        return self.get_clock().now()

    def rivalry(self) -> str:
        """Why this arm's topics cannot be trusted; empty if each has one publisher that counts."""
        if self._senders.joined() or self._senders.several():
            topic = self.resolve_topic_name(topics.COMMANDS)
        elif self.count_publishers(self._states.topic_name) > 1:
            topic = self._states.topic_name
        else:
            return ""
        return f"{topic} has a second publisher; end it, or give each arm a namespace of its own"

    def _on_command(self, message: Float64MultiArray, info: dict[str, Any]) -> None:
        command = topics.read_command(message, self.robot)
        received = topics.arrival_time(info)
        self._senders.hear(info)
        self.catch_up()
        if self._yields():
            return
        if command is None:
            self._stop("stopped: a command must be six finite numbers, in rad/s")
        elif self._contested and command.any():
            self._warning = "stopped: the second publisher has gone; send zeros to go on"
        elif time.monotonic() - received < COMMAND_TIMEOUT:
            self.arm.command(command)
            self._commanded = received
            self.moving = bool(command.any())
            self._warning = ""
            self._contested = False

    def _on_gripper_command(self, message: Float64, info: dict[str, Any]) -> None:
        if time.monotonic() - topics.arrival_time(info) < COMMAND_TIMEOUT:
            try:
                self._grip(message.data)
            except ArmError as error:
                self.get_logger().warning(f"the gripper was not moved: {error}", throttle_duration_sec=1)

    def _grip_by_hand(self, closure: float) -> str:
        if self.moving:
            raise ArmError("the arm is moving")
        self._grip(closure)
        return f"the gripper is {'closing' if closure else 'opening'}; follow {FINGER_JOINT} in joint_states"

    def _grip(self, closure: float) -> None:
        if not 0 <= closure <= 1:
            raise ArmError(f"its command must be from 0, open, to 1, closed, not {closure:g}")
        self.catch_up()
        self.arm.grip(closure)

    def _step(self) -> None:
        self.catch_up()
        if not self._yields() and self.moving and time.monotonic() - self._commanded > COMMAND_TIMEOUT:
            self._stop(f"stopped: no command for {COMMAND_TIMEOUT:g} s")
        self.publish(self.arm.read())

    def _yields(self) -> bool:
        """Stop the arm if it has a rival, and say whether it has."""
        if rivalry := self.rivalry():
            if not self._contested:
                self._stop("")
            self._contested = True
            self._warning = f"stopped: {rivalry}"
        return bool(rivalry)

    def catch_up(self) -> None:
        """Let the arm have the time that has passed."""
        now = time.monotonic()
        owed = min(now - self._advanced, LONGEST_STEP)
        step = min(owed, self.longest_step)
        self._advanced = now - (owed - step)
        self.arm.advance(step)
        self.elapsed += step

    def _stop(self, reason: str) -> None:
        self.arm.command(np.zeros(self.robot.joint_count))
        self.moving = False
        self._warning = reason

    def report(self) -> None:
        if self._touched:
            self.diagnose(ERROR, f"contact between {'; '.join(sorted(self._touched))}")
            self._touched.clear()
        elif self._contested:
            self.diagnose(ERROR, self._warning)
        else:
            self.diagnose(WARN if self._warning else OK, self._warning or "ready")
