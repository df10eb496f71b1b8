"""``command_watchdog``: sends zeros when the adapter falls silent, to a controller that never lets a command expire."""

import sys
import time
from typing import Any

import numpy as np
from std_msgs.msg import Float64MultiArray

from apg_ros.nodes import topics
from apg_ros.nodes.arm_node import COMMAND_TIMEOUT, PERIOD
from apg_ros.nodes.base import ERROR, OK, TunableNode
from apg_ros.nodes.process import run


class WatchdogNode(TunableNode):
    """It repeats its zeros for as long as the silence lasts, since the controller may miss any one message."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._heard, self._moving, self._tripped = time.monotonic(), False, False
        self._commands = self.create_publisher(Float64MultiArray, topics.COMMANDS, 1)
        topics.follow(self, Float64MultiArray, topics.COMMANDS, self._on_command, depth=1)
        self.every(PERIOD, self._watch)
        self.every(0.5, self._report)

    def finish(self) -> None:
        topics.send_last_zeros(self._commands)

    def _on_command(self, message: Float64MultiArray, info: dict[str, Any]) -> None:
        # The controller drops a malformed command and keeps the one before, so that counts as silence.
        if (command := topics.read_command(message)) is not None:
            self._heard, self._moving = topics.arrival_time(info), bool(command.any())
            self._tripped &= not self._moving

    def _watch(self) -> None:
        if time.monotonic() - self._heard > COMMAND_TIMEOUT:
            self._tripped |= self._moving
            self._commands.publish(topics.vector_message(np.zeros(6)))

    def _report(self) -> None:
        if self._tripped:
            self.diagnose(ERROR, f"stopped the arm: no command for {COMMAND_TIMEOUT:g} s while it moved")
        else:
            self.diagnose(OK, "watching")


def main() -> int:
    return run("command_watchdog", WatchdogNode)


if __name__ == "__main__":
    sys.exit(main())
