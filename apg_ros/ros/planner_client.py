"""Asks ``moveit_scene``, if it is running, for the way back to the start."""

from concurrent.futures import Future

import numpy as np
from rclpy.node import Node
from std_msgs.msg import Float64MultiArray

from apg_ros.arm.robot import Robot
from apg_ros.ros import topics


class PlannerClient:
    def __init__(self, node: Node, robot: Robot) -> None:
        self._robot = robot
        self._requests = node.create_publisher(Float64MultiArray, topics.PLAN_REQUEST, 1)
        self._plan: Future[np.ndarray] | None = None
        node.create_subscription(Float64MultiArray, topics.PLAN, self._on_plan, 1)

    def __call__(self, start: np.ndarray, end: np.ndarray) -> Future[np.ndarray] | None:
        if not self._requests.get_subscription_count():
            return None
        self._plan = Future()
        self._requests.publish(topics.matrix_message(np.array([start, end]), "from, to", "joint"))
        return self._plan

    def _on_plan(self, message: Float64MultiArray) -> None:
        joints = self._robot.joint_count
        waypoints = np.array(message.data if len(message.data) % joints == 0 else []).reshape(-1, joints)
        if self._plan and not self._plan.done():
            possible = (np.abs(waypoints) < self._robot.position_limit + 0.1).all()
            self._plan.set_result(waypoints if possible else waypoints[:0])
