"""The many ways in which the arm can hold its tool at one point."""

import numpy as np

from apg_ros.arm.geometry import is_clear
from apg_ros.arm.kinematics import POSITION, World, tool_position
from apg_ros.arm.least_squares import LONGEST_STEP, damped_least_squares

GUESSES = 400
ITERATIONS = 30
DAMPING = 0.003**0.5  # m


def goal_poses(world: World, goal: np.ndarray, gap: float, random: np.random.Generator) -> np.ndarray:
    """Poses that put the tool at ``goal`` and keep ``gap`` m clear, by damped least squares from random guesses."""
    limit = world.limits[POSITION]
    poses = random.uniform(-limit, limit, (GUESSES, len(limit)))
    for _ in range(ITERATIONS):
        tools, jacobians = tool_position(world, poses)
        steps = damped_least_squares(jacobians, (goal - tools)[..., None], DAMPING)[..., 0]
        poses = (poses + steps.clip(-LONGEST_STEP, LONGEST_STEP)).clip(-limit, limit)
    there = np.linalg.norm(tool_position(world, poses)[0] - goal, axis=1) < 0.001
    return poses[there & is_clear(world, poses, gap)]
