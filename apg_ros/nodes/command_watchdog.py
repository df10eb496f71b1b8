"""``command_watchdog``: minds a controller that never lets a command expire, and obeys whoever sends one."""

import sys
import time
from typing import Any

import numpy as np
from std_msgs.msg import Float64MultiArray, MultiArrayDimension, String

from apg_ros.arm.robot import gen3_lite
from apg_ros.ros import topics
from apg_ros.ros.arm_node import COMMAND_TIMEOUT, PERIOD
from apg_ros.ros.process import run
from apg_ros.ros.senders import Senders
from apg_ros.ros.tunable_node import ERROR, OK, TunableNode

NAME = "command_watchdog"


class WatchdogNode(TunableNode):
    """It sends zeros while the adapter is silent, again and again, since the controller may miss any one message.

    It reports a second sender of commands as the arm's fault, which stops the adapter.
    """

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._heard = time.monotonic()
        self._moving = False
        self._tripped = False
        self._robot = gen3_lite()
        joints = self._robot.joint_count
        self._zeros = topics.vector_message(np.zeros(joints))
        self._zeros.layout.dim = [
            MultiArrayDimension(label=NAME, size=joints, stride=joints)
        ]  # so that it knows its own
        self._commands = self.create_publisher(Float64MultiArray, topics.COMMANDS, 1)
        self._senders = Senders(self, topics.COMMANDS, own=1)
        self._fault = ""
        self._faults = self.create_publisher(String, topics.ARM_FAULT, topics.LATCHED)
        self._faults.publish(String(data=self._fault))  # replaces what a predecessor last said
        topics.follow(self, Float64MultiArray, topics.COMMANDS, self._on_command, depth=10)
        self.every(PERIOD, self._watch)
        self.every(0.5, self._report)

    def finish(self) -> None:
        topics.send_last_zeros(self._commands, self._robot)

    def _on_command(self, message: Float64MultiArray, info: dict[str, Any]) -> None:
        if message.layout != self._zeros.layout:
            self._senders.hear(info)
        # The controller drops a malformed command and keeps the one before, so that counts as silence.
        if (command := topics.read_command(message, self._robot)) is not None:
            self._heard = topics.arrival_time(info)
            self._moving = bool(command.any())
            self._tripped &= not self._moving

    def _watch(self) -> None:
        if time.monotonic() - self._heard > COMMAND_TIMEOUT:
            self._tripped |= self._moving
            self._commands.publish(self._zeros)
        rivalry = f"{self._commands.topic_name} has a second publisher, which the controller obeys too; end it"
        if (fault := rivalry if self._senders.several() else "") != self._fault:
            self._fault = fault
            self._faults.publish(String(data=fault))
            self._report()

    def _report(self) -> None:
        if self._fault:
            self.diagnose(ERROR, self._fault)
        elif self._tripped:
            self.diagnose(ERROR, f"stopped the arm: no command for {COMMAND_TIMEOUT:g} s while it moved")
        else:
            self.diagnose(OK, "watching")


def main() -> int:
    return run(NAME, WatchdogNode)


if __name__ == "__main__":
    sys.exit(main())
