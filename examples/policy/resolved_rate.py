"""A classical reach controller, with no learning in it: resolved-rate control with a resting posture.

``resolved_rate.yaml`` uses ``act`` as a Python policy. Run as a program, it is a ROS node that publishes on a topic.
"""

import numpy as np

from apg_ros.arm.twist import tool_motion

GAIN, FASTEST = 1.3, 0.3  # 1/s, and m/s for the tool
EASE = np.array([1.0, 0.4, 0.3, 1.0, 1.5, 1.0])  # the joints that accelerate slowly are used least
POSTURE, POSTURE_GAIN = np.array([0.0, -0.3, 1.3, 0.0, -1.0, 0.0]), 0.15  # rad, 1/s


def act(observations):
    """Joint velocities for rows of joint positions and the goal."""
    poses = observations[:, :6]
    tools, jacobians = tool_motion(poses)
    wanted = GAIN * (observations[:, 6:] - tools)
    wanted /= np.maximum(np.linalg.norm(wanted, axis=1, keepdims=True) / FASTEST, 1)
    relax = POSTURE_GAIN * (POSTURE - poses)[..., None]
    eased = EASE[:, None] * jacobians.transpose(0, 2, 1)
    push = np.linalg.solve(jacobians @ eased + 0.001 * np.eye(3), wanted[..., None] - jacobians @ relax)
    velocities = (relax + eased @ push)[..., 0]
    return velocities / np.abs(velocities / 0.7).max(axis=1, keepdims=True, initial=1)


def main():
    import rclpy
    from geometry_msgs.msg import PointStamped
    from sensor_msgs.msg import JointState
    from std_msgs.msg import Float64MultiArray

    rclpy.init()
    node, goal = rclpy.create_node("resolved_rate"), []
    commands = node.create_publisher(Float64MultiArray, "policy/commands", 1)

    def on_goal(message):
        goal[:] = message.point.x, message.point.y, message.point.z

    def on_joint_state(message):
        angles = dict(zip(message.name, message.position, strict=False))
        if goal and "joint_6" in angles:
            pose = [angles[f"joint_{number}"] for number in range(1, 7)]
            commands.publish(Float64MultiArray(data=act(np.array([pose + goal]))[0].tolist()))

    node.create_subscription(PointStamped, "goal", on_goal, 1)
    node.create_subscription(JointState, "joint_states", on_joint_state, rclpy.qos.qos_profile_sensor_data)
    try:
        rclpy.spin(node)
    except (KeyboardInterrupt, rclpy.executors.ExternalShutdownException):
        node.destroy_node()


if __name__ == "__main__":
    main()
