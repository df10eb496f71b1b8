"""Starts a policy's node away from any arm, and asks it what it would do in one state after another."""

import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress

import numpy as np
import rclpy
from geometry_msgs.msg import PointStamped
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

from apg_ros.arm.robot import BASE_FRAME, TICK, gen3_lite
from apg_ros.errors import InputError
from apg_ros.ros import topics
from apg_ros.ros.markers import point
from apg_ros.ros.system import isolate

STARTING = 60.0  # s for the first steady answer
ANSWERING = 10.0  # s for each later one
REPEAT = 4 * TICK  # s without an answer before a question is sent again; any sooner, it would queue up at a slow node
# An answer like the last question's counts as this one's after so many s, and more answers than a node's queue holds.
UNCHANGED = 0.5
QUEUED = 12
STEADY = 1e-3  # rad/s


@contextmanager
def query_policy(command: Sequence[str], topic: str) -> Iterator[Callable[[np.ndarray], np.ndarray]]:
    """Gives a function from rows of joint positions, velocities and goal to the node's joint velocities."""
    isolate()  # the states are imagined, and the answers must reach no arm
    with ExitStack() as cleanup:
        try:
            process = subprocess.Popen(command, start_new_session=True)
        except OSError as error:
            raise InputError(f"cannot start '{command[0]}': {error.strerror}") from None
        cleanup.callback(_end, process)
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
        cleanup.callback(rclpy.try_shutdown)
        node = _Asker(process, topic)
        cleanup.callback(node.destroy_node)
        yield lambda states: np.array([node.ask(state) for state in states])


def _end(process: subprocess.Popen[bytes]) -> None:
    """End the whole group: ``ros2 run`` and ``ros2 launch`` have children."""
    for number in signal.SIGINT, signal.SIGKILL:
        with suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(process.pid, number)
            process.wait(5)


class _Asker(Node):
    def __init__(self, process: subprocess.Popen[bytes], topic: str) -> None:
        super().__init__("apg_fit_policy")
        self._robot = gen3_lite()
        self._process = process
        self._topic = topic
        self._heard: list[Float64MultiArray] = []
        self._asked: np.ndarray | None = None
        self._last: np.ndarray | None = None  # the answer to that
        self._states = self.create_publisher(JointState, topics.JOINT_STATES, 1)
        self._goals = self.create_publisher(PointStamped, topics.GOAL, topics.LATCHED)
        topics.follow(self, Float64MultiArray, topic, lambda message, _: self._heard.append(message), depth=1)
        self._spinner = SingleThreadedExecutor()
        self._spinner.add_node(self)

    def ask(self, state: np.ndarray) -> np.ndarray:
        """The node's answer to joint positions, velocities and a goal."""
        if self._asked is not None and not np.array_equal(state[-3:], self._asked[-3:]):
            # The two topics may overtake each other, and old joints with a new goal would pass for a new answer.
            self._settle(np.concatenate([self._asked[:-3], state[-3:]]))
        self._asked = state
        return self._settle(state)

    def _settle(self, state: np.ndarray) -> np.ndarray:
        """Answers carry no stamp, so the state is repeated until a new answer has come twice in a row."""
        began = time.monotonic()
        before = None
        answers = 0
        patience = STARTING if self._last is None else ANSWERING
        while (waited := time.monotonic() - began) < patience:
            if (answer := self._exchange(state)) is None:
                continue
            answers += 1
            if answers <= QUEUED:  # a slow node is given time to work through its queue
                patience = waited + ANSWERING
            overdue = waited > UNCHANGED and answers > QUEUED
            if _alike(answer, before) and (overdue or not _alike(answer, self._last)):
                self._last = answer
                return answer
            before = answer
        if before is not None:
            raise InputError(f"the answers on '{self._topic}' never settle for one state, so they cannot be fitted")
        raise InputError(
            f"nothing came on '{self._topic}' in {patience:g} s; the node must hear '{topics.JOINT_STATES}' and "
            f"'{topics.GOAL}', with no namespace, and publish a Float64MultiArray there (or give --topic)"
        )

    def _exchange(self, state: np.ndarray) -> np.ndarray | None:
        if self._process.poll() is not None:
            raise InputError(f"the node's command ended, with the status {self._process.returncode}")
        position, velocity = state[:-3].reshape(2, -1).tolist()
        goal = PointStamped(point=point(state[-3:]))
        joints = JointState(name=self._robot.joints, position=position, velocity=velocity)
        goal.header.frame_id = BASE_FRAME
        goal.header.stamp = joints.header.stamp = self.get_clock().now().to_msg()
        self._goals.publish(goal)
        self._states.publish(joints)
        self._heard.clear()
        self._spinner.spin_once(REPEAT)
        if not self._heard:
            return None
        if (answer := topics.read_command(self._heard[-1], self._robot)) is None:
            raise InputError(f"'{self._topic}' must carry six finite numbers, not {list(self._heard[-1].data[:12])}")
        return answer


def _alike(answer: np.ndarray, other: np.ndarray | None) -> bool:
    return other is not None and bool(np.abs(answer - other).max() < STEADY)
