"""The running nodes as the view's ``System``, through their ordinary topics, services and parameters."""

import random
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PointStamped, Pose, PoseStamped, Quaternion
from rclpy.event_handler import PublisherEventCallbacks
from rclpy.publisher import Publisher
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, Header
from std_srvs.srv import Trigger
from visualization_msgs.msg import Marker, MarkerArray

from apg_ros.arm.obstacle import Obstacle
from apg_ros.arm.robot import BASE_FRAME, TOOL_FRAME, gen3_lite
from apg_ros.errors import ApgError, InputError
from apg_ros.files.scene import Scene
from apg_ros.perception.boxes import NAME as SEEN
from apg_ros.ros import cloud_display, topics
from apg_ros.ros.frames import rotation, vector
from apg_ros.ros.joint_states import read_closure
from apg_ros.ros.marker_scene import SHAPES
from apg_ros.ros.markers import obstacle_marker, point
from apg_ros.ros.remote_parameters import ADAPTER, RemoteParameters, answer_of
from apg_ros.ros.telemetry import HANDLED, WITH_ORIENTATION
from apg_ros.ros.tunable_node import TunableNode
from apg_ros.safety.feedback import check_position
from apg_ros.settings import PARAMETERS, Configuration
from apg_ros.tasks.task import joint_task
from apg_ros.viewer.loop_watch import with_handled
from apg_ros.viewer.system import SILENT, Goal, Snapshot

SILENCE = 2.0  # s after which the adapter's last word no longer counts
OUR_MARKERS = "viewer"  # their namespace
LOOK_ONLY = "this view can only look and stop"


class RemoteSystem:
    """Unless it is ``controlled``, it has no publisher, and only ever asks the adapter to stop."""

    def __init__(self, node: TunableNode, controlled: bool) -> None:
        self.robot = gen3_lite()
        self.controlled = controlled
        self._node = node
        self._adapter = node.resolve_topic_name(ADAPTER)
        self._snapshot = Snapshot()
        self._heard = -np.inf  # when the adapter last was
        self._obeyed: tuple[Obstacle, ...] = ()
        self._handled: tuple[Obstacle, ...] = ()
        self._added: dict[str, Sequence[Obstacle]] = {}  # from here; an empty one has been deleted
        self._parameters = RemoteParameters(node)
        self._shown_parameters: Mapping[str, Any] = {}
        self._cloud = cloud_display.CloudDisplay(node, self.robot)
        self._cancel = node.create_client(Trigger, f"{ADAPTER}/cancel")
        if controlled:
            self._clear_fault = node.create_client(Trigger, f"{ADAPTER}/clear_fault")
            quiet = PublisherEventCallbacks(use_default_callbacks=False)  # no warning that a goal is not latched
            self._points = node.create_publisher(PointStamped, topics.GOAL, 1, event_callbacks=quiet)
            self._poses = node.create_publisher(PoseStamped, topics.GOAL_POSE, 1, event_callbacks=quiet)
        topics.follow(node, JointState, topics.JOINT_STATES, self._on_joint_state, depth=5)
        topics.follow(node, DiagnosticArray, topics.DIAGNOSTICS, self._on_diagnostics, depth=50)
        topics.follow(node, Float64MultiArray, topics.METRICS, self._on_metrics, depth=1)
        node.create_subscription(Float64MultiArray, topics.LEARNING_CURVE, self._on_curve, topics.LATCHED)
        node.create_subscription(MarkerArray, topics.PATHS, self._on_paths, topics.LATCHED)
        node.create_subscription(MarkerArray, topics.OBEYED, self._on_obeyed, topics.LATCHED)
        node.create_subscription(MarkerArray, HANDLED, self._on_handled, topics.LATCHED)
        node.every(cloud_display.PERIOD, lambda: self._cloud.update(self._snapshot.pose, self._parameters.values))

    def snapshot(self) -> Snapshot:
        values = self._parameters.values
        if values is not self._shown_parameters:
            self._shown_parameters = values
            tuning = {name: value for name, value in values.items() if name in PARAMETERS}
            self._update(parameters=tuning, enabled=values.get("enabled", True))
        if time.monotonic() - self._heard > SILENCE:
            reason = f"nothing is heard from {self._adapter}; check that it runs, the namespace, and ROS_DOMAIN_ID"
            self._update(status=SILENT, reason=reason)
        editable = tuple(name for name, solids in self._added.items() if solids)
        return replace(self._snapshot, cloud=self._cloud.points, editable=editable)

    def scene(self) -> Scene:
        """From where the arm is now. Without a goal, the goal is to stay there."""
        snapshot = self._snapshot
        if snapshot.pose is None:
            raise ApgError("no joint states have come, so the scene would have no start")
        goal = snapshot.goal or Goal(joint_task(self.robot, snapshot.pose).position)
        return Scene(snapshot.pose, goal.position, snapshot.obstacles, orientation=goal.orientation)

    def stop(self) -> None:
        self._parameters.set_on(ADAPTER, {"enabled": False})

    def cancel(self) -> None:
        self._call(self._cancel)

    def enable(self) -> None:
        self._require_control()
        self._parameters.set_on(ADAPTER, {"enabled": True})

    def clear_fault(self) -> None:
        self._require_control()
        self._call(self._clear_fault)

    def move_goal(self, position: np.ndarray) -> None:
        self._require_control()
        goal = self._snapshot.goal
        header = Header(frame_id=BASE_FRAME, stamp=self._node.get_clock().now().to_msg())
        if goal is None or goal.orientation is None:
            self._points.publish(PointStamped(header=header, point=point(position)))
            return
        w, x, y, z = goal.orientation.tolist()
        pose = Pose(position=point(position), orientation=Quaternion(w=w, x=x, y=y, z=z))
        self._poses.publish(PoseStamped(header=header, pose=pose))

    def set_obstacle(self, name: str, solids: Sequence[Obstacle]) -> None:
        """Only one that was added from here. The others are their own publishers' to change."""
        self._require_control()
        if name not in self._added and any(each.name == name for each in self._snapshot.obstacles):
            raise InputError(f"'{name}' comes from another node; change it there")
        self._added = self._added | {name: solids}
        markers = [
            obstacle_marker(each[0], OUR_MARKERS, number)
            if each
            else Marker(ns=OUR_MARKERS, id=number, action=Marker.DELETE)
            for number, each in enumerate(self._added.values(), self._first_marker)
        ]
        self._markers.publish(MarkerArray(markers=markers))

    def set_parameters(self, changes: Mapping[str, Any]) -> None:
        self._require_control()
        Configuration().changed(changes)  # ROS could not even carry some bad values
        self._parameters.set(changes)

    @cached_property
    def _markers(self) -> Publisher:
        """Made late, since a second publisher of obstacles changes how the adapter reads the first."""
        return self._node.create_publisher(MarkerArray, topics.OBSTACLES, topics.LATCHED)

    @cached_property
    def _first_marker(self) -> int:
        """Unlike those of any earlier viewer, whose obstacles still stand and must not be replaced."""
        return random.SystemRandom().randrange(2**30)

    def _require_control(self) -> None:
        if not self.controlled:
            raise InputError(LOOK_ONLY)

    def _call(self, service: Any) -> None:
        reply = answer_of(service.call_async(Trigger.Request()), ADAPTER)
        if not reply.success:
            raise ApgError(reply.message)

    def _update(self, **changes: Any) -> None:
        self._snapshot = replace(self._snapshot, **changes)

    def _on_joint_state(self, message: JointState) -> None:
        prefix = self._parameters.values.get("joint_prefix", "")
        angles = dict(zip(message.name, message.position, strict=False))
        with suppress(KeyError, InputError):  # of other joints, or absurd, which the adapter reports
            self._update(pose=check_position(self.robot, [angles[prefix + joint] for joint in self.robot.joints]))
        if (closure := read_closure(message)) is not None:
            self._update(closure=closure)

    def _on_diagnostics(self, report: DiagnosticArray) -> None:
        for entry in report.status:
            if entry.name == self._adapter:
                status, _, reason = entry.message.partition(": ")
                self._heard = time.monotonic()
                self._update(status=status, reason=reason)

    def _on_metrics(self, message: Float64MultiArray) -> None:
        self._update(model_error=message.data[2])

    def _on_curve(self, message: Float64MultiArray) -> None:
        self._update(costs=message.data[::2])

    def _on_paths(self, message: MarkerArray) -> None:
        goal, *lines = message.markers
        turn = goal.pose.orientation
        orientation = np.array([turn.w, turn.x, turn.y, turn.z]) if goal.text == WITH_ORIENTATION else None
        alone, adapted = (np.reshape(list(map(vector, line.points)), (-1, 3)) for line in lines)
        self._update(goal=Goal(vector(goal.pose.position), orientation), policy_path=alone, adapted_path=adapted)

    def _on_obeyed(self, message: MarkerArray) -> None:
        self._obeyed = _obstacles(message)
        self._update(obstacles=with_handled(self._obeyed, self._handled))

    def _on_handled(self, message: MarkerArray) -> None:
        self._handled = _obstacles(message)
        self._update(obstacles=with_handled(self._obeyed, self._handled))


def _obstacles(message: MarkerArray) -> tuple[Obstacle, ...]:
    """The reverse of ``obstacle_marker``."""
    return tuple(
        Obstacle(
            marker.text,
            SHAPES[marker.type],
            vector(marker.pose.position),
            vector(marker.scale),
            rotation(marker.pose.orientation),
            held=marker.header.frame_id == TOOL_FRAME,
            seen=marker.text == SEEN,
        )
        for marker in message.markers
        if marker.action == Marker.ADD
    )
