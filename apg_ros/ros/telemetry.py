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
from apg_ros.runtime.supervisor import Supervisor

METRICS_EVERY, DIAGNOSTICS_EVERY = 4, 20  # ticks
MODEL_SILENCE = 2.0  # s
NO_MODEL = "koopman_model is silent, so the last model stays in use"


class Telemetry:
    def __init__(self, node: TunableNode, supervisor: Supervisor, advice: Callable[[], str]) -> None:
        """``advice`` says what might free a blocked goal."""
        self._node, self._supervisor, self._advice = node, supervisor, advice
        self._status = node.create_publisher(String, topics.STATUS, topics.LATCHED)
        self._metrics = node.create_publisher(Float64MultiArray, topics.METRICS, 10)
        self._curve = node.create_publisher(Float64MultiArray, topics.LEARNING_CURVE, topics.LATCHED)
        self._paths = node.create_publisher(MarkerArray, topics.PATHS, topics.LATCHED)
        self._said, self._choice, self._training = ("", ""), supervisor.library.choice, supervisor.library.training
        self._tick_times = node.create_publisher(Float64MultiArray, topics.TICK_TIMES, 10)
        self._model_heard = np.inf
        topics.follow(node, Float64MultiArray, topics.DF_DU, self._on_df_du, depth=1)
        self._ticks, self._verdict, self._timed, self._durations = 0, 0, supervisor.ticked, list[float]()

    def publish(self) -> None:
        """Call at the end of each tick, or in place of one."""
        self._report()
        if self._timed != self._supervisor.ticked:
            self._timed = self._supervisor.ticked
            self._durations.append(time.monotonic() - self._timed)
        if len(self._durations) == METRICS_EVERY:
            self._tick_times.publish(Float64MultiArray(data=self._durations))
            self._durations = []

    def _on_df_du(self, _: Float64MultiArray) -> None:
        self._model_heard = time.monotonic()

    def _report(self) -> None:
        supervisor, situation = self._supervisor, self._supervisor.situation
        monitor, status = supervisor.controller.monitor, supervisor.status
        self._ticks, self._verdict = self._ticks + 1, max(self._verdict, supervisor.controller.verdict)
        if supervisor.library.training is not self._training:
            self._training = supervisor.library.training
            self._curve.publish(topics.matrix_message(np.array(self._training.curve), "update", "cost, critic loss"))
        if status != self._said[0]:
            self._status.publish(String(data=status))
        if (status, supervisor.reason) != self._said or self._ticks % DIAGNOSTICS_EVERY == 0:
            self._said = status, supervisor.reason
            silent = time.monotonic() - self._model_heard > MODEL_SILENCE
            level = ERROR if status == "fault" else WARN if status == "blocked" or silent else OK
            parts = [supervisor.reason, self._advice() if status == "blocked" else "", NO_MODEL if silent else ""]
            message = f"{status}: {'; '.join(filter(None, parts))}"
            self._node.diagnose(level, message, detours=len(supervisor.library.adapter), model_trusted=monitor.trusted)
        if situation is None:
            return
        if supervisor.library.choice and supervisor.library.choice is not self._choice:
            choice = self._choice = supervisor.library.choice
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
