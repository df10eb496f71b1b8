"""Policies that do more, or other, than bring the tool to a point."""

from policies import python_policy

FULL_POSE = """
from apg_ros.arm.kinematics import link_frames
from apg_ros.arm.robot import gen3_lite
from apg_ros.arm.rotations import rotation_from_quaternion
from apg_ros.arm.world import build_world
WORLD = build_world(gen3_lite())

def act(x):
    rotations = link_frames(WORLD, x[:, :6].astype(float))[:, -1, :, :3] @ gen3_lite().tool[:, :3]
    wanted = np.array([rotation_from_quaternion(quaternion + 1e-9) for quaternion in x[:, 9:]])
    pull, turn = 1.2 * x[:, 6:9], 0.6 * np.cross(rotations, wanted, axis=1).sum(axis=2)
    twist = np.hstack([pull, turn])
    return twist / np.maximum(np.linalg.norm(pull, axis=1, keepdims=True) / 0.15, 1)
"""
CIRCLE = """
def act(x):
    out = np.linalg.norm(x[:, :2], axis=1, keepdims=True) + 1e-6
    inward = x[:, :2] / out
    flat = {speed} * inward[:, ::-1] * [1, -1] + (out - {radius}).clip(-0.1, 0.1) * inward
    return np.hstack([flat, x[:, 2:].clip(-0.1, 0.1)])
"""


def pose_policy(folder):
    """It steers the tool to the goal's position and orientation."""
    observation = ["joint_position", "goal_position_rel", "goal_orientation_wxyz"]
    return python_policy(folder, FULL_POSE, observation=observation, action="tool_twist")


def circling_policy(folder, radius=0.06, speed=0.05):
    """It circles its goal for ever, at ``radius`` m and ``speed`` m/s."""
    source = CIRCLE.format(radius=radius, speed=speed)
    return python_policy(folder, source, observation=["goal_position_rel"], action="tool_velocity")
