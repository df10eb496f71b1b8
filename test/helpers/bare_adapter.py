"""``apg_adapter`` alone, on an arm that the test plays."""

import time
from contextlib import contextmanager

import numpy as np
from geometry_msgs.msg import PointStamped
from plant import Plant
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.time import Time
from sensor_msgs.msg import JointState
from std_msgs.msg import Header
from support import POLICY
from visualization_msgs.msg import MarkerArray

from apg_ros.ros import topics
from apg_ros.ros.markers import point
from apg_ros.ros.system import NodeSpec, running

JOINTS = [f"joint_{number}" for number in range(1, 7)]
HOME = np.array([0, -0.28, 1.309, 0, -1.047, 0])
BEST_EFFORT = QoSProfile(depth=5, reliability=ReliabilityPolicy.BEST_EFFORT)


@contextmanager
def bare_adapter(probe, params_file="", **parameters):
    """The adapter hears of the joints in a jumbled order, beside a finger."""
    arm, order = Plant(), [3, 0, 5, 1, 4, 2]
    arm.reset(HOME)
    arm.late, arm.prefix = 0.0, ""
    arm.silent, states = False, probe.node.create_publisher(JointState, topics.JOINT_STATES, BEST_EFFORT)

    def tick():
        if command := probe.last(topics.COMMANDS):
            arm.command(command.data)
        arm.advance(0.025)
        if not arm.silent:
            names = [arm.prefix + JOINTS[index] for index in order] + ["right_finger_bottom_joint"]
            position, velocity = ([*values[order].tolist(), 0.0] for values in (arm.position, arm.velocity))
            stamp = Time(seconds=time.time() - arm.late).to_msg() if arm.late else Time().to_msg()
            states.publish(JointState(header=Header(stamp=stamp), name=names, position=position, velocity=velocity))

    probe.node.create_timer(0.025, tick)
    goals = probe.node.create_publisher(PointStamped, topics.GOAL, 1)
    arm.aim = lambda *position: goals.publish(PointStamped(point=point(position)))
    arm.obstacles = probe.node.create_publisher(MarkerArray, topics.OBSTACLES, BEST_EFFORT)
    node = NodeSpec("apg_adapter", {"policy": str(POLICY), **parameters})
    with running([node], probe.namespace, str(params_file)) as processes:
        probe.meet("apg_adapter")
        probe.wait_for(
            lambda: probe.status and goals.get_subscription_count() > 1 and arm.obstacles.get_subscription_count()
        )
        yield arm, processes["apg_adapter"]


def set_off(probe, arm, goal=(0.1, -0.45, 0.3)):
    arm.obstacles.publish(MarkerArray())
    arm.aim(*goal)
    probe.wait_for(lambda: probe.status == "moving" and np.abs(arm.velocity).max() > 0.15)
