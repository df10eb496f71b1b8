"""From where the tool should be to the joint angles that put it there."""

from collections.abc import Callable
from math import atan2, sqrt

import numpy as np

from apg_ros.arm.kinematics import POSITION, World, place, pose_links, sweep
from apg_ros.arm.least_squares import LONGEST_STEP, damped_least_squares
from apg_ros.jit import kernel

# For rows of joint angles: what is to be brought to zero, (arms, n) m, and its Jacobian, (arms, n, joints).
Residual = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]


def solve(world: World, residual: Residual, poses: np.ndarray, iterations: int, damping: float) -> np.ndarray:
    """Damped least squares from each of ``poses``, within the joint limits. ``damping`` is in m."""
    limit = world.limits[POSITION]
    for _ in range(iterations):
        errors, jacobians = residual(poses)
        steps = damped_least_squares(jacobians, -errors[..., None], damping)[..., 0]
        poses = (poses + steps.clip(-LONGEST_STEP, LONGEST_STEP)).clip(-limit, limit)
    return poses


def refine(world: World, residual: Residual, poses: np.ndarray) -> np.ndarray:
    """``solve``, to a hundredth of a millimetre, for poses that are nearly right."""
    return solve(world, residual, poses, iterations=4, damping=0.002)


@kernel
def pose_error(
    world: World, poses: np.ndarray, positions: np.ndarray, rotations: np.ndarray, lever: float, free_spin: bool
) -> tuple[np.ndarray, np.ndarray]:
    """A ``Residual`` of ``tool_frame`` from a position and a rotation for each pose, all in ``base_link``.

    Its rows are the offset, m, and ``lever`` times the rotation vector. With ``free_spin``, only the z axes count.
    """
    joints = len(world.origins)
    frames = np.zeros((joints + 1, 3, 4))
    tool = np.empty((3, 3))
    turn = np.empty(3)
    errors = np.empty((len(poses), 6))
    jacobians = np.empty((len(poses), 6, joints))
    for index in range(len(poses)):
        pose_links(world.origins, poses[index], frames)
        point = place(frames, joints, world.tool[0, 3], world.tool[1, 3], world.tool[2, 3])
        tool[:] = 0
        for row in range(3):
            for column in range(3):
                for inner in range(3):
                    tool[row, column] += frames[joints, row, inner] * world.tool[inner, column]

        # The cross products of like axes add up to the turn's axis, and their dot products give its cosine.
        wanted = rotations[index]
        turn[:] = 0
        cosine = 0.0 if free_spin else -1.0
        for column in range(2 if free_spin else 0, 3):
            for row in range(3):
                second, third = (row + 1) % 3, (row + 2) % 3
                turn[row] += wanted[second, column] * tool[third, column] - wanted[third, column] * tool[second, column]
                cosine += wanted[row, column] * tool[row, column]
        turn[0] += 1e-12  # exactly upside down, there would be no axis, and so no error
        sine = sqrt(turn[0] ** 2 + turn[1] ** 2 + turn[2] ** 2)
        for row in range(3):
            errors[index, row] = point[row] - positions[index, row]
            errors[index, 3 + row] = lever * atan2(sine, cosine) * turn[row] / sine

        for joint in range(joints):
            along = sweep(frames, joint, point[0], point[1], point[2])
            spin = 0.0
            for row in range(3 if free_spin else 0):
                spin += frames[joint + 1, row, 2] * tool[row, 2]
            for row in range(3):
                jacobians[index, row, joint] = along[row]
                jacobians[index, 3 + row, joint] = lever * (frames[joint + 1, row, 2] - spin * tool[row, 2])
    return errors, jacobians
