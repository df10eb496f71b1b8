"""Sends the goal with which a simulation begins: when the adapter is ready for it, and never again."""

from collections.abc import Callable

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node
from rclpy.publisher import Publisher

from apg_ros.ros import topics

NO_GOAL = "waiting: no goal"
READY = NO_GOAL, "waiting: the policy is silent"  # a policy's own node may say nothing until it has a goal
IN_USE = "waiting: looking ahead", "waiting: learning a way", "waiting: not enabled"


class StartGoal:
    """Sent earlier, a goal could expire while the kernels compile. Left latched, it could move a restarted adapter."""

    def __init__(self, node: Node, kind: type, topic: str, send: Callable[[Publisher], None]) -> None:
        self._node = node
        self._send = send
        self._adapter = f"{node.get_namespace().rstrip('/')}/apg_adapter"
        self._sent = False
        self._publisher: Publisher | None = node.create_publisher(kind, topic, topics.LATCHED)
        node.create_subscription(DiagnosticArray, topics.DIAGNOSTICS, self._on_diagnostics, 100)

    def withdraw(self) -> None:
        if self._publisher:
            self._node.destroy_publisher(self._publisher)
            self._publisher = None

    def _on_diagnostics(self, report: DiagnosticArray) -> None:
        for status in report.status:
            if status.name == self._adapter:
                self._follow(status.message)

    def _follow(self, saying: str) -> None:
        if saying.startswith(IN_USE) or not saying.startswith("waiting"):
            self.withdraw()  # the adapter has this goal, or somebody has taken charge of the arm
        elif saying.startswith(READY) and self._publisher and not self._sent:
            self._send(self._publisher)
            self._sent = True
