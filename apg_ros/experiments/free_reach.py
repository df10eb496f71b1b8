"""Reaching any goal over an empty table, as a task for Adaptive Policy Gradient with no policy to begin from."""

import numpy as np

from apg_ros.arm.geometry import clearance, crowding
from apg_ros.arm.kinematics import ACCELERATION, tool_position
from apg_ros.arm.robot import gen3_lite
from apg_ros.arm.world import build_world
from apg_ros.dynamics.macro_step import DURATION, macro_step
from apg_ros.dynamics.response import steady_gain

POSE, MOTION, GOAL, BEARING = slice(0, 6), slice(6, 12), slice(12, 15), slice(15, 18)  # parts of a state
SIZE = 18
ARM = slice(0, 12)
SOFTENING = 0.1  # m: the bearing is a unit vector from the tool to the goal, which shrinks within about this
START_RANGE = np.array([[-1.8, -1.25, 0.3, -2.2, -2.2, -2.2], [1.8, 0.7, 2.3, 2.2, 2.2, 2.2]])  # rad
GOAL_RANGE = np.array([[0.25, -np.pi / 2, 0.08], [0.6, np.pi / 2, 0.55]])  # m out, rad round, m up
MARGIN = 0.03  # m from the table, the arm itself and its joint limits
NEAR_GOAL = 0.04  # m
ARRIVAL, CROWDING, STRAIN, HASTE = 0.3, 0.15, 0.004, 0.02  # weights in the cost, beside 1 a metre from the goal


def random_reaches(count: int, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Clear start poses, rad, and goals in front of the arm, m."""
    poses = random.uniform(START_RANGE[0], START_RANGE[1], (4 * count + 20, gen3_lite().joint_count))
    out, turn, up = random.uniform(GOAL_RANGE[0], GOAL_RANGE[1], (count, 3)).T
    goals = np.column_stack([out * np.cos(turn), out * np.sin(turn), up])
    return poses[clearance(build_world(gen3_lite()), poses, MARGIN)[1] < 0][:count], goals


class FreeReach:
    """A step holds one command for 0.15 s, which is on average as stale as the real arm's delay makes it."""

    def __init__(self, response: np.ndarray) -> None:
        self._response, self._world = response, build_world(gen3_lite())

    def policy(self, states: np.ndarray) -> np.ndarray:
        return np.zeros((len(states), gen3_lite().joint_count))

    def policy_slope(self, states: np.ndarray) -> np.ndarray:
        return np.zeros((gen3_lite().joint_count, SIZE))

    def states(self, arms: np.ndarray, goals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Whole states for rows of pose and motion, and the slope of their bearing along the pose."""
        tools, jacobians = tool_position(self._world, arms[:, POSE].copy())
        length = np.sqrt(np.square(goals - tools).sum(axis=1, keepdims=True) + SOFTENING**2)
        bearings = (goals - tools) / length
        slope = (bearings[:, :, None] * bearings[:, None] - np.eye(3)) / length[..., None] @ jacobians
        return np.hstack([arms, goals, bearings]), slope

    def step(self, states: np.ndarray, commands: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        gain = steady_gain(self._response)
        moving = np.hstack([states[:, ARM], states[:, MOTION] / gain])
        after, along_arm, along_target = macro_step(self._response, self._world.limits, moving, commands)
        after, turning = self.states(after[:, ARM], states[:, GOAL])
        slopes = np.zeros(
            (len(states), SIZE, SIZE + gen3_lite().joint_count)
        )  # the goal is no variable, so it needs none
        slopes[:, ARM, ARM], slopes[:, ARM, SIZE:] = along_arm[:, ARM, ARM], along_target[:, ARM]
        slopes[:, ARM, MOTION] += along_arm[:, ARM, ARM.stop :] / gain
        slopes[:, BEARING] = turning @ slopes[:, POSE]
        return after, slopes[..., :SIZE], slopes[..., SIZE:]

    def cost(self, states: np.ndarray, commands: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        shape, states, commands = (
            states.shape[:2],
            states.reshape(-1, SIZE),
            commands.reshape(-1, gen3_lite().joint_count),
        )
        poses, velocities, along_state = states[:, POSE].copy(), states[:, MOTION], np.zeros_like(states)
        tools, jacobians = tool_position(self._world, poses)
        error = tools - states[:, GOAL]
        distance = np.sqrt(np.square(error).sum(axis=1) + 0.004**2)
        steepness = (1 + ARRIVAL * NEAR_GOAL / (distance + NEAR_GOAL) ** 2) / distance
        crowded, away, _ = crowding(self._world, poses, np.zeros(len(poses)), MARGIN)
        within_reach = np.minimum(self._world.limits[ACCELERATION], 2) * DURATION
        strain = (commands - velocities) / within_reach
        cost = distance + ARRIVAL * distance / (distance + NEAR_GOAL) + CROWDING * crowded
        cost += STRAIN * np.square(strain).sum(axis=1) + HASTE * np.square(velocities).sum(axis=1)
        along_command = 2 * STRAIN * strain / within_reach
        along_state[:, POSE] = ((steepness[:, None] * error)[:, None] @ jacobians)[:, 0] + CROWDING * away
        along_state[:, MOTION] = 2 * HASTE * velocities - along_command
        return cost.reshape(shape), along_state.reshape(*shape, -1), along_command.reshape(*shape, -1)
