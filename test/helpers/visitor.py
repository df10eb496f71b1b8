"""A user's node with ROS's default transports, such as a recorder: it listens, sets a parameter, and says so.

Its arguments are the namespace, and the value to give ``guard.margin``. It stays until its standard input closes.
"""

import sys

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.parameter import Parameter
from rclpy.parameter_client import AsyncParameterClient
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

rclpy.init()
node = rclpy.create_node("visitor", namespace=sys.argv[1])
heard = set()
for kind, topic in [
    (JointState, "joint_states"),
    (Float64MultiArray, "joint_velocity_controller/commands"),
    (DiagnosticArray, "/diagnostics"),
]:
    node.create_subscription(kind, topic, lambda message: heard.add(type(message)), 10)
client = AsyncParameterClient(node, "apg_adapter")
client.wait_for_services()
answer = client.set_parameters([Parameter("guard.margin", value=float(sys.argv[2]))])
while len(heard) < 3 or not answer.done():
    rclpy.spin_once(node)
print(answer.result().results[0].successful, flush=True)
sys.stdin.read()
node.destroy_node()
rclpy.shutdown()
