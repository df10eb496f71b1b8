"""Topic names, their quality of service, and the plain messages."""

import time
from collections import deque
from collections.abc import Callable
from typing import Any, cast

import numpy as np
import rclpy.duration
from builtin_interfaces.msg import Duration, Time
from rclpy.clock import Clock, ClockType
from rclpy.event_handler import SubscriptionEventCallbacks
from rclpy.node import Node
from rclpy.publisher import Publisher
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription
from std_msgs.msg import Float64MultiArray, MultiArrayDimension

from apg_ros.arm.robot import Robot

JOINT_STATES = "joint_states"
COMMANDS = "joint_velocity_controller/commands"
GOAL = "goal"
GOAL_POSE = "goal_pose"
GOAL_JOINTS = "goal_joints"
JOB = "job"
GRIPPER_COMMAND = "gripper/command"
OBSTACLES = "obstacles"
POINTS = "points"
TF = "/tf"
TF_STATIC = "/tf_static"
OBSTACLES_ALIVE = "obstacles_alive"
ARM_LIMITS = "arm/limits"
ARM_FAULT = "arm/fault"
ARM_REACTION = "arm/reaction"
PLAN_REQUEST = "moveit_scene/request"
PLAN = "moveit_scene/plan"
CONTACTS = "contacts"
DIAGNOSTICS = "/diagnostics"
MODEL = "koopman_model/model"
DF_DU = "koopman_model/df_du"
STATUS = "apg_adapter/status"
OUTCOME = "apg_adapter/outcome"
METRICS = "apg_adapter/metrics"
TICK_TIMES = "apg_adapter/tick_times"
LEARNING_CURVE = "apg_adapter/learning_curve"
PATHS = "apg_adapter/paths"
OBEYED = "apg_adapter/obstacles"

OVERTAKING = 5.0  # s after a message within which an older one can still turn up
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
KEPT = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)  # for a subscriber that is found late


def follow(node: Node, kind: type, topic: str, callback: Callable[..., None], depth: int, raw: bool = False) -> None:
    """Hear a stream from any publisher, never its past. ``callback`` gets each message and its timestamps."""
    node.create_subscription(
        kind, topic, callback, QoSProfile(depth=depth, reliability=ReliabilityPolicy.BEST_EFFORT), raw=raw
    )


def listen(
    node: Node, kind: type, topic: str, callback: Callable[[Any, int | None, int], None], raw: bool = False
) -> None:
    """Hear messages that build on each other. When one comes late, those sent after it are heard again.

    ``callback`` gets each message, its number among its publisher's or None if the middleware numbers nothing, and how
    many publishers the topic has ever had.
    """
    recent: deque[tuple[int, float, Any, int | None]] = deque(maxlen=20)
    name = node.resolve_topic_name(topic)
    publishers = 1

    def count(matches: Any) -> None:
        nonlocal publishers
        publishers = max(publishers, matches.total_count)

    def in_order(message: Any, info: dict[str, Any]) -> None:
        nonlocal publishers
        publishers = max(publishers, node.count_publishers(name))  # a message can overtake the news of its match
        now = time.monotonic()
        sent = info["source_timestamp"]
        number = info["publication_sequence_number"]
        callback(message, number, publishers)
        for later, heard, overtaker, its_number in sorted(recent, key=lambda each: each[0]):
            if later > sent and now - heard < OVERTAKING:
                callback(overtaker, its_number, publishers)
        recent.append((sent, now, message, number))

    _hear_all(node, kind, topic, in_order, raw, count)


def latest(
    node: Node,
    kind: type,
    topic: str,
    callback: Callable[[Any, int], None],
    overtaken: Callable[[Any, int], None] = lambda message, sent: None,
) -> None:
    """Hear messages that replace each other, and when each was sent, ns. A late one goes to ``overtaken`` instead."""
    newest = 0
    heard = 0.0

    def if_newer(message: Any, info: dict[str, Any]) -> None:
        nonlocal newest, heard
        sent = info["source_timestamp"]
        if sent > newest or time.monotonic() - heard > OVERTAKING:  # or the sender's clock has been put back
            newest = sent
            heard = time.monotonic()
            callback(message, sent)
        else:
            overtaken(message, sent)

    _hear_all(node, kind, topic, if_newer)


def _hear_all(
    node: Node,
    kind: type,
    topic: str,
    callback: Callable[[Any, dict[str, Any]], None],
    raw: bool = False,
    on_match: Callable[[Any], None] = lambda matches: None,
) -> None:
    """Hear each message once, from latched and plain, reliable and best-effort publishers alike, in any order.

    No single subscription does that: one that asks for more than a publisher offers hears nothing from it, and makes
    it log a warning. So a latched past is asked for only while some publisher keeps one. It keeps it for latecomers.
    """
    heard: deque[int] = deque(maxlen=1000)
    latched: dict[ReliabilityPolicy, Subscription] = {}

    def once(message: Any, info: dict[str, Any]) -> None:
        if (sent := info["source_timestamp"]) not in heard:
            heard.append(sent)
            callback(message, info)

    def subscribe(reliability: ReliabilityPolicy, durability: DurabilityPolicy, matched: Any = None) -> Subscription:
        quality = QoSProfile(depth=100, reliability=reliability, durability=durability)
        quiet = SubscriptionEventCallbacks(matched=matched, use_default_callbacks=False)  # no warnings of mismatches
        return node.create_subscription(kind, topic, cast(Any, once), quality, event_callbacks=quiet, raw=raw)

    def follow_publishers() -> None:
        offers = [each.qos_profile for each in node.get_publishers_info_by_topic(anyone.topic_name)]
        wanted = {offer.reliability for offer in offers if offer.durability == DurabilityPolicy.TRANSIENT_LOCAL}
        for reliability in wanted - latched.keys():
            latched[reliability] = subscribe(reliability, DurabilityPolicy.TRANSIENT_LOCAL)
        for reliability in latched.keys() - wanted:
            while taken := _take(latched[reliability]):  # its publisher's last words
                once(*taken)
            node.destroy_subscription(latched.pop(reliability))

    def matched(matches: Any) -> None:
        on_match(matches)
        follow_publishers()

    subscribe(ReliabilityPolicy.RELIABLE, DurabilityPolicy.VOLATILE)
    anyone = subscribe(ReliabilityPolicy.BEST_EFFORT, DurabilityPolicy.VOLATILE, matched)
    node.create_timer(0.5, follow_publishers, clock=Clock(clock_type=ClockType.STEADY_TIME))  # the graph can lag


def _take(subscription: Subscription) -> Any:
    """The next message that waits in a subscription, with its timestamps; None if there is none."""
    with subscription.handle:
        return subscription.handle.take_message(subscription.msg_type, subscription.raw)


def arrival_time(info: dict[str, Any]) -> float:
    """When a message reached this process, s on the steady clock: it may since have waited in a queue."""
    waited = (time.time_ns() - info["received_timestamp"]) / 1e9 if info["received_timestamp"] else 0.0
    return time.monotonic() - max(waited, 0.0)


def seconds(stamp: Time | Duration) -> float:
    return float(stamp.sec + stamp.nanosec / 1e9)


def send_last_zeros(commands: Publisher, robot: Robot) -> None:
    """Stop the arm, and wait a moment for that to be heard, since the process is about to end."""
    commands.publish(vector_message(np.zeros(robot.joint_count)))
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


def read_command(message: Float64MultiArray, robot: Robot) -> np.ndarray | None:
    """A finite velocity for each joint, or None if the message is anything else."""
    command = np.array(message.data)
    return command if command.shape == (robot.joint_count,) and np.isfinite(command).all() else None
