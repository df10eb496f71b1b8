"""Reaching any goal over an empty table, as a problem for Adaptive Policy Gradient with no policy to begin from."""

import numpy as np

from apg_ros.adaptation.problem import goal_cost
from apg_ros.arm.geometry import clearance, crowding
from apg_ros.arm.kinematics import ACCELERATION, tool_position
from apg_ros.arm.robot import Robot
from apg_ros.arm.world import build_world
from apg_ros.dynamics.macro_step import DURATION, macro_step
from apg_ros.dynamics.response import steady_gain

# The parts of a state. They and the ranges below are for the paper's arm, with its six joints.
POSE = slice(0, 6)
MOTION = slice(6, 12)
ARM = slice(0, 12)
GOAL = slice(12, 15)
BEARING = slice(15, 18)
SIZE = 18
SOFTENING = 0.1  # m: the bearing is a unit vector from the tool to the goal, which shrinks within about this
START_RANGE = np.array([[-1.8, -1.25, 0.3, -2.2, -2.2, -2.2], [1.8, 0.7, 2.3, 2.2, 2.2, 2.2]])  # rad
GOAL_RANGE = np.array([[0.25, -np.pi / 2, 0.08], [0.6, np.pi / 2, 0.55]])  # m out, rad round, m up
MARGIN = 0.03  # m from the table, the arm itself and its joint limits
# Weights in the cost, beside 1 a metre from the goal.
CROWDING = 0.15
EFFORT = 0.004
SPEED = 0.02


def random_reaches(robot: Robot, count: int, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Clear start poses, rad, and goals in front of the arm, m."""
    poses = random.uniform(START_RANGE[0], START_RANGE[1], (4 * count + 20, robot.joint_count))
    out, turn, up = random.uniform(GOAL_RANGE[0], GOAL_RANGE[1], (count, 3)).T
    goals = np.column_stack([out * np.cos(turn), out * np.sin(turn), up])
    clear = clearance(build_world(robot), poses, MARGIN)[1] < 0
    return poses[clear][:count], goals


class FreeReach:
    """A step holds one command for 0.15 s, which is on average as stale as the real arm's delay makes it."""

    def __init__(self, robot: Robot, response: np.ndarray) -> None:
        self.robot = robot
        self._response = response
        self._world = build_world(robot)

    def policy(self, states: np.ndarray) -> np.ndarray:
        return np.zeros((len(states), self.robot.joint_count))

    def policy_slope(self, states: np.ndarray) -> np.ndarray:
        return np.zeros((self.robot.joint_count, SIZE))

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
        slopes = np.zeros((len(states), SIZE, SIZE + commands.shape[1]))  # the goal is fixed, so its rows stay zero
        slopes[:, ARM, ARM] = along_arm[:, ARM, ARM]
        slopes[:, ARM, SIZE:] = along_target[:, ARM]
        slopes[:, ARM, MOTION] += along_arm[:, ARM, ARM.stop :] / gain
        slopes[:, BEARING] = turning @ slopes[:, POSE]
        return after, slopes[..., :SIZE], slopes[..., SIZE:]

    def cost(self, states: np.ndarray, commands: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        shape = states.shape[:2]
        states = states.reshape(-1, SIZE)
        commands = commands.reshape(-1, self.robot.joint_count)
        poses = states[:, POSE].copy()
        velocities = states[:, MOTION]
        along_state = np.zeros_like(states)
        tools, jacobians = tool_position(self._world, poses)
        cost, along_pose = goal_cost(tools - states[:, GOAL], jacobians)
        crowded, away, _ = crowding(self._world, poses, np.zeros(len(poses)), MARGIN)
        within_reach = np.minimum(self._world.limits[ACCELERATION], 2) * DURATION
        effort = (commands - velocities) / within_reach
        cost += CROWDING * crowded
        cost += EFFORT * np.square(effort).sum(axis=1) + SPEED * np.square(velocities).sum(axis=1)
        along_command = 2 * EFFORT * effort / within_reach
        along_state[:, POSE] = along_pose + CROWDING * away
        along_state[:, MOTION] = 2 * SPEED * velocities - along_command
        return cost.reshape(shape), along_state.reshape(*shape, -1), along_command.reshape(*shape, -1)
