"""Topic names, their quality of service, and the plain messages."""

import time
from collections import deque
from collections.abc import Callable
from itertools import product
from typing import Any, cast

import numpy as np
import rclpy.duration
from builtin_interfaces.msg import Duration, Time
from rclpy.event_handler import SubscriptionEventCallbacks
from rclpy.node import Node
from rclpy.publisher import Publisher
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from std_msgs.msg import Float64MultiArray, MultiArrayDimension

JOINT_STATES = "joint_states"
COMMANDS = "joint_velocity_controller/commands"
GOAL = "goal"
GOAL_POSE = "goal_pose"
OBSTACLES = "obstacles"
POINTS = "points"
TF, TF_STATIC = "/tf", "/tf_static"
OBSTACLES_ALIVE = "obstacles_alive"
ARM_LIMITS = "arm/limits"
ARM_FAULT = "arm/fault"
ARM_REACTION = "arm/reaction"
PLAN_REQUEST = "moveit_scene/request"
PLAN = "moveit_scene/plan"
CONTACTS = "contacts"
MODEL = "koopman_model/model"
DF_DU = "koopman_model/df_du"
STATUS = "apg_adapter/status"
METRICS = "apg_adapter/metrics"
TICK_TIMES = "apg_adapter/tick_times"
LEARNING_CURVE = "apg_adapter/learning_curve"
PATHS = "apg_adapter/paths"

OVERTAKING = 5.0  # s after a message within which an older one can still turn up
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def follow(node: Node, kind: type, topic: str, callback: Callable[..., None], depth: int, raw: bool = False) -> None:
    """Hear a stream from any publisher, never its past. ``callback`` gets each message and its timestamps."""
    node.create_subscription(
        kind, topic, callback, QoSProfile(depth=depth, reliability=ReliabilityPolicy.BEST_EFFORT), raw=raw
    )


def listen(node: Node, kind: type, topic: str, callback: Callable[[Any], None], raw: bool = False) -> None:
    """Hear messages that build on each other. When one comes late, those sent after it are heard again."""
    recent: deque[tuple[int, float, Any]] = deque(maxlen=20)

    def in_order(message: Any, sent: int) -> None:
        now = time.monotonic()
        callback(message)
        for later, heard, overtaker in sorted(recent, key=lambda each: each[0]):
            if later > sent and now - heard < OVERTAKING:
                callback(overtaker)
        recent.append((sent, now, message))

    _hear_all(node, kind, topic, in_order, raw)


def latest(node: Node, kind: type, topic: str, callback: Callable[[Any, int], None]) -> None:
    """Hear messages that replace each other, and when each was sent, ns. One that has been overtaken is dropped."""
    newest, heard = 0, 0.0

    def if_newer(message: Any, sent: int) -> None:
        nonlocal newest, heard
        if sent > newest or time.monotonic() - heard > OVERTAKING:  # or the sender's clock has been put back
            newest, heard = sent, time.monotonic()
            callback(message, sent)

    _hear_all(node, kind, topic, if_newer)


def _hear_all(node: Node, kind: type, topic: str, callback: Callable[[Any, int], None], raw: bool = False) -> None:
    """Hear each message once, from latched and plain, reliable and best-effort publishers alike, in any order.

    No single subscription does that: one that asks for more than a publisher offers hears nothing from it.
    """
    heard: deque[int] = deque(maxlen=1000)

    def once(message: Any, info: dict[str, Any]) -> None:
        if (sent := info["source_timestamp"]) not in heard:
            heard.append(sent)
            callback(message, sent)

    for reliability, durability in product(
        [ReliabilityPolicy.RELIABLE, ReliabilityPolicy.BEST_EFFORT],
        [DurabilityPolicy.TRANSIENT_LOCAL, DurabilityPolicy.VOLATILE],
    ):
        quality = QoSProfile(depth=100, reliability=reliability, durability=durability)
        quiet = SubscriptionEventCallbacks(use_default_callbacks=False)  # no warnings from those that do not match
        node.create_subscription(kind, topic, cast(Any, once), quality, event_callbacks=quiet, raw=raw)


def arrival_time(info: dict[str, Any]) -> float:
    """When a message reached this process, s on the steady clock: it may since have waited in a queue."""
    waited = (time.time_ns() - info["received_timestamp"]) / 1e9 if info["received_timestamp"] else 0.0
    return time.monotonic() - max(waited, 0.0)


def seconds(stamp: Time | Duration) -> float:
    return float(stamp.sec + stamp.nanosec / 1e9)


def send_last_zeros(commands: Publisher) -> None:
    """Stop the arm, and wait a moment for that to be heard, since the process is about to end."""
    commands.publish(vector_message(np.zeros(6)))
    commands.wait_for_all_acked(rclpy.duration.Duration(seconds=0.2))


def vector_message(values: np.ndarray) -> Float64MultiArray:
    return Float64MultiArray(data=values.astype(float).ravel().tolist())


def matrix_message(matrix: np.ndarray, rows: str, columns: str) -> Float64MultiArray:
    message = vector_message(matrix)
    message.layout.dim = [
        MultiArrayDimension(label=rows, size=matrix.shape[0], stride=matrix.size),
        MultiArrayDimension(label=columns, size=matrix.shape[1], stride=matrix.shape[1]),
    ]
    return message


def read_command(message: Float64MultiArray) -> np.ndarray | None:
    """Six finite joint velocities, or None if the message is anything else."""
    command = np.array(message.data)
    return command if command.shape == (6,) and np.isfinite(command).all() else None
