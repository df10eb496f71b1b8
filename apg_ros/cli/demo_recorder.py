"""The part of ``apg demo`` that needs ROS: a node that starts the others, and records what the arm does."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, String
from std_srvs.srv import Trigger

from apg_ros.arm.robot import TICK, Robot
from apg_ros.errors import ApgError
from apg_ros.files.motion import Motion
from apg_ros.reach.arrival import STALLED
from apg_ros.reach.assessment import FAR, HOLD
from apg_ros.ros import topics
from apg_ros.ros.joint_states import read_closure
from apg_ros.ros.system import SIM_NAMESPACE, NodeSpec, isolate, running


class Recorder(Node):
    """Records the arm about once a tick, from the moment that the adapter sets off."""

    def __init__(self, robot: Robot, job: bool) -> None:
        super().__init__("demo", namespace=SIM_NAMESPACE)
        self.motion = Motion()
        self._job = job
        self.status = ""
        self.curve = np.empty((0, 2))
        self.moving = False
        self.saying = "silent"  # the adapter's status, with its reason
        self._command = np.zeros(robot.joint_count)
        self._metrics = np.array([0, FAR, 0, 0])
        self._heard: dict[str, float] = {}  # when each stream was first heard
        self._goal = self.create_client(Trigger, "scene_publisher/send_goal")
        self._starter = self.create_timer(0.1, self._start)
        self.create_subscription(String, topics.MODEL, lambda _: self._hear(topics.MODEL), topics.LATCHED)
        self.save = self.create_client(Trigger, "apg_adapter/save")
        self.create_subscription(JointState, topics.JOINT_STATES, self._on_state, 200)
        self.create_subscription(Float64MultiArray, topics.COMMANDS, self._on_command, 10)
        self.create_subscription(Float64MultiArray, topics.METRICS, self._on_metrics, 10)
        self.create_subscription(Float64MultiArray, topics.LEARNING_CURVE, self._on_curve, topics.LATCHED)
        self.create_subscription(String, topics.STATUS, self._on_status, topics.LATCHED)
        self.create_subscription(String, topics.CONTACTS, self._on_contact, 10)
        self.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, 10)

    def _hear(self, topic: str) -> None:
        self._heard.setdefault(topic, time.monotonic())

    def _start(self) -> None:
        """Send the goal a second after the model, the joint states and the commands have all been heard."""
        settled = len(self._heard) == 3 and time.monotonic() > max(self._heard.values()) + 1
        if settled and self._goal.service_is_ready():
            self._starter.cancel()
            self._goal.call_async(Trigger.Request())

    def _on_state(self, message: JointState) -> None:
        self._hear(topics.JOINT_STATES)
        self.moving = bool(np.abs(message.velocity).max() > STALLED)
        stamp = topics.seconds(message.header.stamp)
        times = self.motion.times
        due = stamp > times[-1] + 0.9 * TICK if times else self._command.any()
        if due:
            _, gap, model_error, verdict = self._metrics
            pose = np.array(message.position[: len(self._command)])
            self.motion.add(stamp, pose, self._command, int(verdict), model_error, read_closure(message) or 0.0)
            if self._job:  # while the arm stands, the fingers may be meant to touch
                self.motion.gaps.append(gap if self._command.any() else FAR)

    def _on_status(self, message: String) -> None:
        self.status = message.data

    def _on_diagnostics(self, message: DiagnosticArray) -> None:
        for status in message.status:
            if status.name.endswith("/apg_adapter"):
                self.saying = status.message

    def _on_contact(self, message: String) -> None:
        self.motion.contacts.add(message.data)

    def _on_command(self, message: Float64MultiArray) -> None:
        self._hear(topics.COMMANDS)
        self._command = np.array(message.data)

    def _on_metrics(self, message: Float64MultiArray) -> None:
        self._metrics = np.array(message.data)

    def _on_curve(self, message: Float64MultiArray) -> None:
        self.curve = np.array(message.data).reshape(-1, 2)


@contextmanager
def open_recorder(robot: Robot, job: bool) -> Iterator[Recorder]:
    isolate()
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        yield Recorder(robot, job)
    finally:
        rclpy.try_shutdown()


def record(recorder: Recorder, nodes: list[NodeSpec], patience: float) -> None:
    """Run the nodes until the reach has ended, or for ``patience`` s, and have the adapter save."""
    with running(nodes, SIM_NAMESPACE) as processes:
        deadline = time.monotonic() + patience
        while time.monotonic() < deadline:
            rclpy.spin_once(recorder, timeout_sec=0.1)
            if recorder.status in ("arrived", "blocked", "fault") and not recorder.moving:
                deadline = min(deadline, time.monotonic() + HOLD)
            for name, process in processes.items():
                if process.poll() is not None:
                    raise ApgError(f"{name} ended early; its message is above")
        if recorder.status != "arrived":
            recorder.motion.trouble = f"the adapter is {recorder.saying}"
        rclpy.spin_until_future_complete(recorder, recorder.save.call_async(Trigger.Request()), timeout_sec=5)
