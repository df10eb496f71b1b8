"""Evaluates the added tasks' costs on the arm, and carries their gradients back through the kinematics."""

import numpy as np
import torch

from apg_ros.arm.kinematics import World, link_frames, tool_position
from apg_ros.errors import InputError
from apg_ros.settings import TaskSettings
from apg_ros.tasks.costs import Arm, Cost, active_costs

NUDGE = 1e-5  # s, for a finite difference


def added_cost(
    world: World, goal: np.ndarray, settings: TaskSettings, joints: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The weighted cost of each moment, and its slopes along ``joints``.

    ``joints`` is (4, moments, joints): positions, velocities, accelerations and commands.
    Raises ``InputError``, naming the cost, if one fails, is not finite or has no gradient.
    """
    poses, velocities = joints[:2]
    frames = link_frames(world, poses)
    tools, jacobians = tool_position(world, poses)
    rotations = frames[:, -1, :, :3] @ world.tool[:, :3]
    tool_velocities = (jacobians @ velocities[..., None])[..., 0]

    # torch differentiates the costs as far as what they see.
    seen = [tools, rotations, tool_velocities, *joints]
    leaves = [torch.tensor(part, dtype=torch.float32, requires_grad=True) for part in seen]
    arm = Arm(*leaves, goal=torch.tensor(goal, dtype=torch.float32))  # type: ignore[misc]
    total = np.zeros(len(poses))
    for name, (weight, cost) in active_costs(settings).items():
        total += weight * _backpropagate(name, weight, cost, arm, leaves)
    along_tool, along_rotation, along_tool_velocity, *slopes = map(_gradient, leaves)
    along_pose, along_velocity, _, _ = slopes

    # The chain rule carries the tool's part back to the joints. ∂(J q̇)/∂q is the Jacobian's own rate of change.
    jacobian_rates = (tool_position(world, poses + NUDGE * velocities)[1] - jacobians) / NUDGE
    torque = np.cross(rotations, along_rotation, axis=1).sum(axis=2)
    joint_axes = frames[:, 1:, :, 2]
    along_pose += (along_tool[:, None] @ jacobians + along_tool_velocity[:, None] @ jacobian_rates)[:, 0]
    along_pose += (joint_axes @ torque[..., None])[..., 0]
    along_velocity += (along_tool_velocity[:, None] @ jacobians)[:, 0]
    return total, np.array(slopes)


def _gradient(leaf: torch.Tensor) -> np.ndarray:
    return np.zeros(leaf.shape) if leaf.grad is None else leaf.grad.numpy().astype(float)


def _backpropagate(name: str, weight: float, cost: Cost, arm: Arm, leaves: list[torch.Tensor]) -> np.ndarray:
    """One cost's values. Its weighted gradient is added to the leaves'."""
    try:
        values = cost(arm)
        if not isinstance(values, torch.Tensor) or not values.requires_grad:
            raise InputError("has no gradient; compute it from its argument with torch operations alone")
        if values.shape != arm.command.shape[:1]:
            raise InputError(f"must give one number for each of the {len(arm.command)} rows, not {tuple(values.shape)}")
        (weight * values.sum()).backward()
    except Exception as error:  # the user's code can fail in any way
        problem = error if isinstance(error, InputError) else f"failed: {error!r}"
        raise InputError(f"the cost '{name}' {problem}") from None
    if not values.isfinite().all():
        raise InputError(f"the cost '{name}' gave NaN or infinity")
    if not all(leaf.grad is None or leaf.grad.isfinite().all() for leaf in leaves):
        raise InputError(
            f"the cost '{name}' has a NaN gradient; a root of zero is the usual cause, so add 1e-9 under it"
        )
    return values.detach().numpy()
