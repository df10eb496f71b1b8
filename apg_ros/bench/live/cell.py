"""The world around the real nodes: a simulated arm, its obstacles and its goals, and a record of what happens."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PointStamped, Pose, PoseStamped, Quaternion
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions
from std_msgs.msg import Float64MultiArray
from std_srvs.srv import Trigger

from apg_ros.arm.robot import gen3_lite
from apg_ros.backends.interface import Reading
from apg_ros.backends.mujoco_arm import MujocoArm
from apg_ros.bench.live.cases import Case
from apg_ros.bench.live.feed import Feed, quiet
from apg_ros.bench.live.record import Record
from apg_ros.errors import ApgError
from apg_ros.ros import topics
from apg_ros.ros.arm_node import ArmNode
from apg_ros.ros.markers import point
from apg_ros.ros.start_goal import NO_GOAL
from apg_ros.ros.system import isolate, learning_nodes, running
from apg_ros.runtime.loop import LEARNING, ON_THE_WAY

START_UP = 180.0  # s, enough to compile the kernels on a slow machine
PATIENCE = 15.0  # s for a trial
SERVICES = "save", "reset", "clear_fault", "forget"
SETTLING = 1.0  # s between putting the arm somewhere and the goal: the adapter remembers the last half second
ENDED = {"arrived": 0.3, "blocked": 2.0, "fault": 0.0}  # s for which a status must stand to end a trial


class Cell(ArmNode):
    """The arm passes through obstacles, which can then come, go and move freely. Contact is found by geometry."""

    def __init__(self) -> None:
        super().__init__("cell", gen3_lite())
        self.record = Record()
        self.saying = ""
        self._since = 0.0
        self.feed = Feed(self, self.robot)
        self._simulator = MujocoArm((), self.configuration.sim, robot=self.robot)
        self.serve(self._simulator)
        self._goals = self.create_publisher(PointStamped, topics.GOAL, 1, event_callbacks=quiet())
        self._poses = self.create_publisher(PoseStamped, topics.GOAL_POSE, 1, event_callbacks=quiet())
        self._triggers = {name: self.create_client(Trigger, f"apg_adapter/{name}") for name in SERVICES}
        self.create_subscription(DiagnosticArray, topics.DIAGNOSTICS, self._on_diagnostics, 100)
        self.create_subscription(Float64MultiArray, topics.TICK_TIMES, self._on_tick_times, 100)
        topics.follow(self, Float64MultiArray, topics.COMMANDS, self._note_command, depth=100)
        self._spinner = SingleThreadedExecutor()
        self._spinner.add_node(self)

    @contextmanager
    def serving(self, policy: Path, first: Case, adapter: str = "", **parameters: Any) -> Iterator[list[int]]:
        """Run the adapter and the model until they are ready for the case ``first``. Yields their process ids."""
        self.feed.case = first
        self.feed.began = np.inf
        self.saying = ""
        parameters.update({"enabled": True, "reach.step_aside": True})
        nodes = learning_nodes(policy, adapter, **parameters)
        with running(nodes, self.get_namespace().lstrip("/")) as processes:

            def ready() -> bool:
                if any(process.poll() is not None for process in processes.values()):
                    raise ApgError("a node ended early; its message is above")
                return self.saying == NO_GOAL and self.count_publishers(self.resolve_topic_name(topics.DF_DU)) > 0

            if not self.wait(START_UP, ready):
                raise ApgError(f"the adapter is not ready; it says: {self.saying or 'nothing'}")
            yield [process.pid for process in processes.values()]

    def place(self, case: Case) -> None:
        """Stop the arm, forget what is not saved, and put the arm at the start among the case's obstacles."""
        self.call("reset")
        self.feed.case = replace(case, appears=np.inf, mover=None)
        self.wait(0.3)
        self.wait(5, lambda: np.abs(self.record.states[-1][1].velocity).max() < 1e-3)
        self._simulator.reset(case.scene.start)
        self.wait(0.05)
        self.call("clear_fault")
        self.feed.began = time.monotonic() + SETTLING
        self.feed.case = case
        if case.points:  # the cell has been rebuilt and the arm lifted elsewhere, which no camera could follow
            self.wait(0.3)
            self.call("forget")
        self.wait(SETTLING)

    def aim(self, goal: np.ndarray, orientation: np.ndarray | None = None) -> Record:
        """Send a goal, and begin a new record."""
        self.record = Record(states=self.record.states[-1:])
        if orientation is None:
            self.send_goal(goal)
        else:
            turn = Quaternion(**dict(zip("wxyz", orientation.tolist(), strict=True)))
            self._poses.publish(PoseStamped(pose=Pose(position=point(goal), orientation=turn)))
        return self.record

    def send_goal(self, goal: np.ndarray) -> None:
        self._goals.publish(PointStamped(point=point(goal)))

    def trial(self, case: Case) -> Record:
        """Send the case's goal, from wherever the arm is, and watch until all is over."""
        record = self.aim(case.scene.goal, case.scene.orientation)
        self.feed.case = case
        self.feed.began = record.began
        self.feed.sent = 0
        quiet = record.began + (case.mover.ends if case.mover else 0.0)

        def over() -> bool:
            status = self.saying.partition(":")[0]
            since = self._since if status == "arrived" else max(self._since, quiet)
            return bool(record.said) and time.monotonic() > max(since + ENDED.get(status, np.inf), quiet)

        self.wait(PATIENCE, over)
        record.reports = self.feed.sent
        self.record = Record(states=record.states[-1:])
        return record

    def call(self, service: str) -> None:
        self.wait(10, self._triggers[service].service_is_ready)
        reply = self._triggers[service].call_async(Trigger.Request())
        if not self.wait(10, reply.done) or not reply.result().success:
            raise ApgError(f"the adapter did not {service}")

    def wait(self, longest: float, until: Callable[[], object] = lambda: False) -> bool:
        """Keep the arm going for ``longest`` s, or ``until`` something holds. Returns whether it does."""
        deadline = time.monotonic() + longest
        while not until() and time.monotonic() < deadline:
            self._spinner.spin_once(0.01)
        return bool(until())

    def publish(self, reading: Reading) -> None:
        super().publish(reading)
        self.feed.pose = reading.position
        self.record.states.append((time.monotonic(), reading))

    def finish(self) -> None:
        self.feed.close()
        super().finish()

    def _note_command(self, message: Float64MultiArray, info: dict[str, Any]) -> None:
        self.record.commands.append((topics.arrival_time(info), np.array(message.data)))

    def _on_tick_times(self, message: Float64MultiArray) -> None:
        if LEARNING in self.saying or ON_THE_WAY in self.saying:
            self.record.learning_ticks += message.data

    def _on_diagnostics(self, report: DiagnosticArray) -> None:
        for status in report.status:
            if status.name == f"{self.get_namespace()}/apg_adapter" and status.message != self.saying:
                self.saying = status.message
                self._since = time.monotonic()
                self.record.said.append((self._since, self.saying))


@contextmanager
def open_cell() -> Iterator[Cell]:
    """On loopback, in a domain and a namespace of its own."""
    isolate()
    arguments = ["--ros-args", "-r", f"__ns:=/cell_{os.getpid()}"]
    rclpy.init(args=arguments, signal_handler_options=SignalHandlerOptions.NO)
    cell = Cell()
    try:
        yield cell
    finally:
        cell.finish()
        cell.destroy_node()
        rclpy.shutdown()
