"""A client for scripts: each verb sends ``apg_adapter`` a job, and waits for its outcome. See docs/manipulation.md."""

import threading
import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

import rclpy
from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.context import Context
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions
from std_msgs.msg import String
from std_srvs.srv import Trigger

from apg_ros.errors import ApgError
from apg_ros.files.document import LARGEST_MESSAGE, as_json
from apg_ros.ros import topics
from apg_ros.ros.outcomes import read_outcome
from apg_ros.runtime.outcome import Cause, Outcome
from apg_ros.runtime.verbs import Verbs

POLL = 0.01  # s
ANSWER = 5.0  # s in which the adapter must answer a cancellation
GONE = Outcome(Cause.FAULT, "apg_adapter has gone")


class Client(Verbs[Outcome]):
    """For the adapter in ``namespace``, which it waits up to ``timeout`` s to find.

    It has a node and a thread of its own, so it needs no ``rclpy.init``, and may be used beside other nodes.
    """

    def __init__(self, namespace: str, timeout: float = 60.0) -> None:
        self._context = Context()
        rclpy.init(args=[], context=self._context, signal_handler_options=SignalHandlerOptions.NO)
        name = f"apg_client_{uuid.uuid4().hex[:8]}"
        self._node = node = rclpy.create_node(name, namespace=namespace, context=self._context)
        self._outcomes: dict[str, Outcome | None] = {}  # of the jobs that are being waited for
        self._subscription = node.create_subscription(DiagnosticStatus, topics.OUTCOME, self._on_outcome, topics.KEPT)
        self._cancel = node.create_client(Trigger, "apg_adapter/cancel")
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(node)
        self._open = True
        self._thread = threading.Thread(target=self._spin, daemon=True)
        self._thread.start()
        if not _wait(lambda: self._cancel.service_is_ready() and self._is_there(), timeout):
            self.close()
            raise ApgError(f"no apg_adapter was found in '{namespace}'; check the namespace, and ROS_DOMAIN_ID")

    def run(self, steps: Sequence[Mapping[str, Any]]) -> Outcome:
        """Do ``steps``, as a scene file lists them, and wait. If the wait is interrupted, the arm is stopped."""
        name = uuid.uuid4().hex
        text = as_json({"id": name, "steps": steps})
        if len(text) > LARGEST_MESSAGE:
            return Outcome(Cause.INVALID, f"the job is longer than the limit of {LARGEST_MESSAGE} characters")
        self._outcomes[name] = None
        # Latched, so that discovery cannot lose it, and withdrawn afterwards, so that no later adapter finds it.
        jobs = self._node.create_publisher(String, topics.JOB, topics.LATCHED)
        try:
            jobs.publish(String(data=text))
            _wait(lambda: self._outcomes[name] is not None or not self._is_there())
            _wait(lambda: self._outcomes[name] is not None, timeout=0.5)  # its last words
        except BaseException:
            self.cancel()
            raise
        finally:
            self._node.destroy_publisher(jobs)
            outcome = self._outcomes.pop(name)
        return GONE if outcome is None else outcome

    def cancel(self) -> Outcome:
        """Stop the arm, and wait for the adapter to confirm that. A verb that waits in another thread then returns."""
        reply = self._cancel.call_async(Trigger.Request())
        if not _wait(reply.done, ANSWER):
            return Outcome(Cause.FAULT, "apg_adapter has not confirmed the cancellation; the arm may still be moving")
        return Outcome(Cause.DONE, "the arm is stopping")

    def close(self) -> None:
        self._open = False
        self._thread.join()
        self._node.destroy_node()
        rclpy.try_shutdown(context=self._context)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _is_there(self) -> bool:
        return self._node.count_publishers(self._subscription.topic_name) > 0

    def _spin(self) -> None:
        while self._open:
            self._executor.spin_once(0.05)

    def _on_outcome(self, message: DiagnosticStatus) -> None:
        if message.name in self._outcomes:
            self._outcomes[message.name] = read_outcome(message)


def _wait(condition: Callable[[], bool], timeout: float = float("inf")) -> bool:
    deadline = time.monotonic() + timeout
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(POLL)
    return True
