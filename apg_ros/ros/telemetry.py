"""Tells people and programs what the adapter is doing."""

import time
from collections.abc import Callable

import numpy as np
from std_msgs.msg import Float64MultiArray, String
from visualization_msgs.msg import MarkerArray

from apg_ros.arm.geometry import clearance
from apg_ros.arm.kinematics import tool_position
from apg_ros.dynamics.response import Q
from apg_ros.reach.outcome import FAR
from apg_ros.ros import topics
from apg_ros.ros.markers import path_markers
from apg_ros.ros.tunable_node import ERROR, OK, WARN, TunableNode
from apg_ros.runtime.loop import ControlLoop

METRICS_EVERY, DIAGNOSTICS_EVERY = 4, 20  # ticks
MODEL_SILENCE = 2.0  # s
NO_MODEL = "koopman_model is silent, so the last model stays in use"


class Telemetry:
    def __init__(self, node: TunableNode, loop: ControlLoop, advice: Callable[[], str]) -> None:
        """``advice`` says what the user might do about an arm that stands still."""
        self._node, self._loop, self._advice = node, loop, advice
        self._status = node.create_publisher(String, topics.STATUS, topics.LATCHED)
        self._metrics = node.create_publisher(Float64MultiArray, topics.METRICS, 10)
        self._curve = node.create_publisher(Float64MultiArray, topics.LEARNING_CURVE, topics.LATCHED)
        self._paths = node.create_publisher(MarkerArray, topics.PATHS, topics.LATCHED)
        self._said, self._choice, self._training = ("", ""), loop.choice, loop.training
        self._tick_times = node.create_publisher(Float64MultiArray, topics.TICK_TIMES, 10)
        self._model_heard = np.inf
        topics.follow(node, Float64MultiArray, topics.DF_DU, self._on_df_du, depth=1)
        self._ticks, self._verdict, self._timed, self._durations = 0, 0, loop.ticked, list[float]()

    def publish(self) -> None:
        """Call at the end of each tick, or in place of one."""
        self._report()
        if self._timed != self._loop.ticked:
            self._timed = self._loop.ticked
            self._durations.append(time.monotonic() - self._timed)
        if len(self._durations) == METRICS_EVERY:
            self._tick_times.publish(Float64MultiArray(data=self._durations))
            self._durations = []

    def _on_df_du(self, _: Float64MultiArray) -> None:
        self._model_heard = time.monotonic()

    def _report(self) -> None:
        loop, situation = self._loop, self._loop.situation
        monitor, status = loop.controller.monitor, loop.status
        self._ticks, self._verdict = self._ticks + 1, max(self._verdict, loop.controller.verdict)
        if loop.training is not self._training and loop.training.curve:
            self._training = loop.training
            self._curve.publish(topics.matrix_message(np.array(self._training.curve), "update", "cost, critic loss"))
        if status != self._said[0]:
            self._status.publish(String(data=status))
        if (status, loop.reason) != self._said or self._ticks % DIAGNOSTICS_EVERY == 0:
            self._said = status, loop.reason
            silent = time.monotonic() - self._model_heard > MODEL_SILENCE
            level = ERROR if status == "fault" else WARN if status == "blocked" or silent else OK
            parts = [loop.reason, self._advice(), NO_MODEL if silent else ""]
            message = f"{status}: {'; '.join(filter(None, parts))}"
            self._node.diagnose(level, message, detours=len(loop.library.detours), model_trusted=monitor.trusted)
        if situation is None:
            return
        if loop.choice and loop.choice is not self._choice:
            choice = self._choice = loop.choice
            paths = (tool_position(situation.world, path.copy())[0] for path in (choice.policy_path, choice.path))
            self._paths.publish(path_markers(next(paths), next(paths), situation.goal.position))
        if self._ticks % METRICS_EVERY == 0:
            pose = monitor.state[:, Q].copy()
            metrics = [
                situation.distance(pose)[0],
                clearance(situation.world, pose, FAR)[0][0],
                monitor.error,
                self._verdict,
            ]
            self._metrics.publish(topics.vector_message(np.array(metrics)))
            self._verdict = 0
