"""Between joint velocities and the motion of ``tool_frame``, for policies that speak of the tool. All in base_link."""

from functools import cache

import numpy as np

from apg_ros.arm.kinematics import World, link_frames, tool_position
from apg_ros.arm.least_squares import damped_least_squares
from apg_ros.arm.robot import Robot, gen3_lite
from apg_ros.arm.world import build_world

DAMPING = 0.05  # m: near a singular pose, the tool falls short rather than the joints racing
_bare_arm = cache(build_world)


def tool_motion(poses: np.ndarray, turning: bool = False, robot: Robot | None = None) -> tuple[np.ndarray, np.ndarray]:
    """For each pose, the tool's position, m, and its Jacobian: three rows, or with ``turning`` six.

    Users' policies import this, as the example does, so its place and its default, the Gen3 Lite, must stay.
    """
    world = _bare_arm(robot or gen3_lite())
    poses = np.ascontiguousarray(poses, float)
    positions, jacobians = tool_position(world, poses)
    return positions, np.hstack([jacobians, _joint_axes(world, poses)]) if turning else jacobians


def tool_velocities(robot: Robot, poses: np.ndarray, velocities: np.ndarray, turning: bool = False) -> np.ndarray:
    """The tool's velocity, m/s, and with ``turning`` its angular velocity too, rad/s."""
    return (tool_motion(poses, turning, robot)[1] @ velocities[..., None])[..., 0]


def joint_velocities(robot: Robot, poses: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The reverse, by damped least squares. Where a joint would be too fast all slow down, to keep the direction."""
    turning = wanted.shape[1] > 3
    _, jacobians = tool_motion(poses, turning, robot)
    velocities = damped_least_squares(jacobians, wanted[..., None], DAMPING)[..., 0]
    return velocities / np.abs(velocities / robot.speed_limit).max(axis=1, keepdims=True, initial=1.0)


def _joint_axes(world: World, poses: np.ndarray) -> np.ndarray:
    """The angular part of the Jacobian, (arms, 3, joints): each joint turns about its link's z."""
    return link_frames(world, poses)[:, 1:, :, 2].transpose(0, 2, 1)


def gravity_load(robot: Robot, poses: np.ndarray) -> np.ndarray:
    """The moment about each joint of a weight at the tool, as a share of the most that the arm's length allows."""
    return np.abs(tool_motion(poses, robot=robot)[1][:, 2]) / robot.length
