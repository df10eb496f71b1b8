"""Evaluates the added tasks' costs on the arm, and carries their gradients back through the kinematics."""

import numpy as np

from apg_ros.arm.kinematics import World, link_frames, tool_position
from apg_ros.settings import TaskSettings
from apg_ros.tasks.costs import BUILT_IN, Arm, Cost

NUDGE = 1e-5  # s, for a finite difference


def added_cost(
    world: World, goal: np.ndarray, settings: TaskSettings, joints: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The weighted cost of each moment, and its slopes along ``joints``.

    ``joints`` is (4, moments, joints): positions, velocities, accelerations and commands.
    Raises ``InputError`` if a user's own cost cannot be used.
    """
    poses, velocities = joints[:2]
    frames = link_frames(world, poses)
    tools, jacobians = tool_position(world, poses)
    rotations = frames[:, -1, :, :3] @ world.tool[:, :3]
    tool_velocities = (jacobians @ velocities[..., None])[..., 0]

    arm = Arm(tools, rotations, tool_velocities, poses, velocities, joints[2], joints[3], goal)
    total = np.zeros(len(poses))
    along = {name: np.zeros_like(part) for name, part in vars(arm).items()}
    for weight, cost in _active(settings):
        values, slopes = cost(settings, arm)
        total += weight * values
        for name, slope in slopes.items():
            along[name] += weight * slope

    # The chain rule carries the tool's part back to the joints. ∂(J q̇)/∂q is the Jacobian's own rate of change.
    jacobian_rates = (tool_position(world, poses + NUDGE * velocities)[1] - jacobians) / NUDGE
    torque = np.cross(rotations, along["tool_rotation"], axis=1).sum(axis=2)
    joint_axes = frames[:, 1:, :, 2]
    along_tool_velocity = along["tool_velocity"][:, None]
    along_pose = along["joint_position"] + (joint_axes @ torque[..., None])[..., 0]
    along_pose += (along["tool_position"][:, None] @ jacobians + along_tool_velocity @ jacobian_rates)[:, 0]
    along_velocity = along["joint_velocity"] + (along_tool_velocity @ jacobians)[:, 0]
    return total, np.array([along_pose, along_velocity, along["joint_acceleration"], along["command"]])


def _active(settings: TaskSettings) -> list[tuple[float, Cost]]:
    """The weight and function of each cost that is switched on."""
    costs = [(getattr(settings, name), cost) for name, cost in BUILT_IN.items() if getattr(settings, name)]
    if settings.has_custom:
        from apg_ros.tasks.custom import custom  # torch takes a second to load, and nothing else needs it

        costs.append((settings.custom_weight, custom))
    return costs
