"""Listens to a policy that is a ROS node of its own, and holds the arm whenever that cannot be relied on."""

from typing import Any

import numpy as np
from rclpy.node import Node
from std_msgs.msg import Float64MultiArray

from apg_ros.dynamics.response import VELOCITY, Q
from apg_ros.errors import InputError
from apg_ros.ros import topics
from apg_ros.runtime.loop import ControlLoop

SILENT = 0.15  # s
UNLIKE = 0.3  # rad/s off its stand-in
UNLIKE_FOR = 0.5  # s of that, after which the forecast says nothing of such a policy


class PolicyTopic:
    def __init__(self, node: Node, loop: ControlLoop) -> None:
        self._loop = loop
        self._policy = loop.policy
        if node.resolve_topic_name(self._policy.topic) == node.resolve_topic_name(topics.COMMANDS):
            raise InputError(
                f"{self._policy.file}: topic: '{self._policy.topic}' goes straight to the arm, past the guard; "
                "remap the policy's node to another topic, and name that here"
            )
        self._came = self._agreed = -np.inf
        topics.follow(node, Float64MultiArray, self._policy.topic, self._on_command, depth=1)

    def check(self, now: float) -> None:
        """Call before each tick."""
        loop = self._loop
        policy = self._policy
        trouble = ""
        if now - self._came > SILENT:
            trouble = f"the policy is silent on '{policy.topic}'"
        elif policy.heard is None:
            trouble = f"the policy must publish six finite numbers on '{policy.topic}'"
        loop.inputs.set_trouble("policy", trouble)
        if trouble or self._as_forecast():
            self._agreed = now
        elif now - self._agreed > UNLIKE_FOR:
            loop.fail(
                InputError(
                    f"the policy on '{policy.topic}' is unlike its stand-in; check that it has the same goal, "
                    "and if it has changed, run 'apg fit-policy' again"
                )
            )

    def _as_forecast(self) -> bool:
        controller = self._loop.controller
        situation = self._loop.situation
        if situation is None or not controller.nominal or not controller.nominal.listening:
            return True
        state = controller.monitor.state
        expected = self._policy.act(state[:, Q], state[:, VELOCITY], situation.goal, state[:, Q])[0]
        return bool(np.abs(expected - self._policy.heard).max() < UNLIKE)

    def _on_command(self, message: Float64MultiArray, info: dict[str, Any]) -> None:
        self._policy.heard = topics.read_command(message, self._policy.robot)
        self._came = topics.arrival_time(info)
