"""Tells people and programs what the adapter is doing."""

import time
from collections.abc import Callable

import numpy as np
from geometry_msgs.msg import Quaternion
from std_msgs.msg import Float64MultiArray, String
from visualization_msgs.msg import Marker, MarkerArray

from apg_ros.arm.geometry import clearance
from apg_ros.dynamics.response import Q
from apg_ros.reach.assessment import FAR
from apg_ros.reach.situation import Situation
from apg_ros.ros import topics
from apg_ros.ros.markers import obstacle_marker, path_markers
from apg_ros.ros.tunable_node import ERROR, OK, WARN, TunableNode
from apg_ros.runtime.loop import ControlLoop
from apg_ros.viewer.loop_watch import LoopWatch
from apg_ros.viewer.system import Goal

METRICS_EVERY = 4  # ticks
DIAGNOSTICS_EVERY = 20  # ticks
MODEL_SILENCE = 2.0  # s
NO_MODEL = "koopman_model is silent, so the last model stays in use"
HANDLED = "apg_adapter/handled"  # the topic of the objects that the arm holds, or has put down
WITH_ORIENTATION = "pose"  # the text of a goal's marker whose orientation counts


class Telemetry:
    def __init__(self, node: TunableNode, loop: ControlLoop, advice: Callable[[], str]) -> None:
        """``advice`` says what the user might do about an arm that stands still."""
        self._node = node
        self._loop = loop
        self._advice = advice
        self._status = node.create_publisher(String, topics.STATUS, topics.LATCHED)
        self._metrics = node.create_publisher(Float64MultiArray, topics.METRICS, 10)
        self._curve = node.create_publisher(Float64MultiArray, topics.LEARNING_CURVE, topics.LATCHED)
        self._paths = node.create_publisher(MarkerArray, topics.PATHS, topics.LATCHED)
        self._handled = node.create_publisher(MarkerArray, HANDLED, topics.LATCHED)
        self._watch = LoopWatch(loop)
        self._said = ("", "")
        self._training = loop.training
        self._tick_times = node.create_publisher(Float64MultiArray, topics.TICK_TIMES, 10)
        self._model_heard = np.inf
        topics.follow(node, Float64MultiArray, topics.DF_DU, self._on_df_du, depth=1)
        self._ticks = 0
        self._verdict = 0
        self._timed = loop.ticked
        self._durations = list[float]()

    def publish(self) -> None:
        """Call at the end of each tick, or in place of one."""
        self._ticks += 1
        self._verdict = max(self._verdict, self._loop.controller.verdict)
        self._publish_curve()
        self._publish_status()
        if self._ticks % METRICS_EVERY == 0:
            if self._loop.situation:
                self._publish_metrics(self._loop.situation)
            self._publish_paths()
            self._publish_handled()
        if self._timed != self._loop.ticked:
            self._timed = self._loop.ticked
            self._durations.append(time.monotonic() - self._timed)
        if len(self._durations) == METRICS_EVERY:
            self._tick_times.publish(Float64MultiArray(data=self._durations))
            self._durations = []

    def _on_df_du(self, _: Float64MultiArray) -> None:
        self._model_heard = time.monotonic()

    def _publish_curve(self) -> None:
        training = self._loop.training
        if training is not self._training and training.curve:
            self._training = training
            self._curve.publish(topics.matrix_message(np.array(training.curve), "update", "cost, critic loss"))

    def _publish_status(self) -> None:
        loop = self._loop
        status = loop.status
        if status != self._said[0]:
            self._status.publish(String(data=status))
        if (status, loop.reason) == self._said and self._ticks % DIAGNOSTICS_EVERY:
            return
        self._said = status, loop.reason
        silent = time.monotonic() - self._model_heard > MODEL_SILENCE
        level = WARN if status == "blocked" or silent else OK
        parts = [loop.reason, self._advice(), NO_MODEL if silent else ""]
        self._node.diagnose(
            ERROR if status == "fault" else level,
            f"{status}: {'; '.join(filter(None, parts))}",
            detours=len(loop.library.detours),
            model_trusted=loop.controller.monitor.trusted,
        )

    def _publish_paths(self) -> None:
        watch = self._watch
        if not (watch.update_paths() and watch.task):
            return
        goal = Goal.of(watch.task)
        message = path_markers(watch.policy_path, watch.adapted_path, goal.position)
        if goal.orientation is not None:
            w, x, y, z = goal.orientation.tolist()
            message.markers[0].pose.orientation = Quaternion(w=w, x=x, y=y, z=z)
            message.markers[0].text = WITH_ORIENTATION
        self._paths.publish(message)

    def _publish_handled(self) -> None:
        if self._watch.update_handled():
            markers = [obstacle_marker(each, "handled", number) for number, each in enumerate(self._watch.handled)]
            self._handled.publish(MarkerArray(markers=[Marker(action=Marker.DELETEALL), *markers]))

    def _publish_metrics(self, situation: Situation) -> None:
        monitor = self._loop.controller.monitor
        pose = monitor.state[:, Q].copy()
        gap = clearance(situation.world, pose, FAR)[0][0]
        metrics = [situation.distance(pose)[0], gap, monitor.error, self._verdict]
        self._metrics.publish(topics.vector_message(np.array(metrics)))
        self._verdict = 0
