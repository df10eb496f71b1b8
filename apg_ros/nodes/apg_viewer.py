"""``apg_viewer``: shows the nodes in its namespace in a browser."""

import os
import sys

from apg_ros.ros.process import run
from apg_ros.ros.remote_system import RemoteSystem
from apg_ros.ros.tunable_node import TunableNode
from apg_ros.validation import NamedValue
from apg_ros.viewer.server import USUAL_PORTS, LocalServer
from apg_ros.viewer.view import PERIOD, View

CONTROL = "Whether the page may command the arm. If not, it can only look and stop."
PORT = f"The page's port on 127.0.0.1. With 0, it is {USUAL_PORTS[0]} or the next that is free."


class ViewerNode(TunableNode):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        system = RemoteSystem(self, self.declare("control", False, CONTROL))
        port = NamedValue("port", self.declare("port", 0, PORT)).whole_number(0, 65535)
        self._server = LocalServer(port or None)
        self.every(PERIOD, View(self._server, system).refresh)
        self.get_logger().info(f"viewer: {self._server.url}")

    def finish(self) -> None:
        self._server.stop()


def main() -> int:
    os.nice(5)  # on a busy machine, the picture is what should wait
    return run("apg_viewer", ViewerNode)


if __name__ == "__main__":
    sys.exit(main())
