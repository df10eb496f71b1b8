"""The many ways in which the arm can hold its tool at one point."""

import numpy as np

from apg_ros.arm.geometry import clearance
from apg_ros.arm.kinematics import POSITION, World, tool_position

GUESSES = 400
STEP = 0.5  # rad: the most that a joint moves in one iteration


def goal_poses(world: World, goal: np.ndarray, gap: float, random: np.random.Generator) -> np.ndarray:
    """Poses that put the tool at ``goal`` and keep ``gap`` m clear, by damped least squares from random guesses."""
    limit = world.limits[POSITION]
    poses = random.uniform(-limit, limit, (GUESSES, len(limit)))
    for _ in range(30):
        tools, jacobians = tool_position(world, poses)
        pull = np.linalg.solve(jacobians @ jacobians.transpose(0, 2, 1) + 0.003 * np.eye(3), (goal - tools)[..., None])
        poses = (poses + (pull * jacobians).sum(axis=1).clip(-STEP, STEP)).clip(-limit, limit)
    there = np.linalg.norm(tool_position(world, poses)[0] - goal, axis=1) < 0.001
    return poses[there & (clearance(world, poses, gap)[1] < 0)]
