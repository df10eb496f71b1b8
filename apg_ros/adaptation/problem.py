"""Reaching among obstacles, as a problem for Adaptive Policy Gradient: the arm's π(x), f(x, u) and c(x, u)."""

import numpy as np

from apg_ros.arm.geometry import crowding
from apg_ros.arm.kinematics import ACCELERATION, tool_position
from apg_ros.arm.robot import TICK
from apg_ros.dynamics.macro_step import DURATION, macro_step, state_parts
from apg_ros.learning.apg import Costs
from apg_ros.reach.nominal import proposals
from apg_ros.reach.situation import Situation
from apg_ros.safety.envelope import WEAKEST_BRAKING

NEAR_GOAL = 0.04  # m: within this, the cost falls steeply, so that arriving counts for more than coming close
ARRIVAL_WEIGHT = 0.3  # m
SMOOTHING = 0.004  # m: rounds off the distance's kink at the goal
STOP_MARGIN = 0.6  # share of the margin that is kept along the path on which the arm would brake
FREE_SPEED = 0.9  # share of the tool's speed limit that costs nothing
SPEED_WEIGHT = 3.0  # the cost of going twice that
PROBE = 0.02  # rad or rad/s: wide enough to see past a rough policy's kinks


def goal_cost(error: np.ndarray, jacobians: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The unweighted cost of rows of a task's residual, m, and its slope along each joint."""
    distance = np.sqrt(np.square(error).sum(axis=1) + SMOOTHING**2)
    cost = distance + ARRIVAL_WEIGHT * distance / (distance + NEAR_GOAL)
    steepness = (1 + ARRIVAL_WEIGHT * NEAR_GOAL / (distance + NEAR_GOAL) ** 2) / distance
    return cost, ((steepness[:, None] * error)[:, None] @ jacobians)[:, 0]


class ReachProblem:
    """States are those of ``macro_step``. The dynamics are the learned model's ``response``, and nothing else."""

    def __init__(self, situation: Situation, response: np.ndarray) -> None:
        self.situation = situation
        self.response = response

    def policy(self, states: np.ndarray) -> np.ndarray:
        return proposals(self.situation, states)

    def policy_slope(self, states: np.ndarray) -> np.ndarray:
        """By finite differences. The arms of a rollout travel together, so one slope at their mean serves them all."""
        size = states.shape[-1]
        probes = states.mean(axis=1, keepdims=True) + PROBE * np.vstack([np.zeros(size), np.eye(size)])
        answers = self.policy(probes.reshape(-1, size)).reshape(len(states), 1 + size, -1)
        return ((answers[:, 1:] - answers[:, :1]) / PROBE).transpose(0, 2, 1)[:, None]

    def step(self, states: np.ndarray, commands: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return macro_step(self.response, self.situation.detour_limits, states, commands)

    def cost(self, states: np.ndarray, commands: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """c(x, u) and its slopes, as a sum of terms. Axes are (steps, arms, ...)."""
        total = Costs(np.zeros(states.shape[:2]), np.zeros_like(states), np.zeros_like(commands))
        self._add_goal(total, states)
        self.add_costs_of_the_way(total, states, commands)
        return total

    def add_costs_of_the_way(self, total: Costs, states: np.ndarray, commands: np.ndarray) -> None:
        """All but the goal's."""
        self._add_tool_speed(total, states)
        self._add_obstacles(total, states)
        self._add_effort(total, states, commands)
        if self.situation.settings.task.active:
            self._add_added_tasks(total, states, commands)

    def _add_goal(self, total: Costs, states: np.ndarray) -> None:
        situation = self.situation
        weight = situation.settings.cost.goal
        poses, _, _ = state_parts(states)
        along_pose, _, _ = state_parts(total.along_state)
        cost, slope = goal_cost(*situation.task.residual(situation.world, _rows(poses)))
        total.values[:] += weight * cost.reshape(total.values.shape)
        along_pose += weight * slope.reshape(poses.shape)

    def _add_tool_speed(self, total: Costs, states: np.ndarray) -> None:
        """The guard would cut a tool that is too fast. The small slope along the pose is left out."""
        world = self.situation.world
        poses, velocities, _ = state_parts(states)
        _, along_velocity, _ = state_parts(total.along_state)
        jacobians = tool_position(world, _rows(poses))[1].reshape(*total.values.shape, 3, -1)
        tool_velocities = jacobians @ velocities[..., None]
        free_speed = FREE_SPEED * world.tool_speed
        ratio = np.linalg.norm(tool_velocities, axis=-2) / free_speed
        excess = np.maximum(ratio - 1, 0)
        if excess.any():
            total.values[:] += SPEED_WEIGHT * np.square(excess[..., 0])
            steepness = 2 * SPEED_WEIGHT * excess / np.maximum(ratio, 1) / free_speed**2
            along_velocity += steepness * (tool_velocities * jacobians).sum(axis=-2)

    def _add_obstacles(self, total: Costs, states: np.ndarray) -> None:
        """Crowding along each step, and along the path on which the arm would brake from there."""
        situation = self.situation
        settings = situation.settings
        poses, velocities, _ = state_parts(states)
        along_pose, along_velocity, _ = state_parts(total.along_state)
        steps, arms = total.values.shape
        step_times = DURATION * np.arange(steps)[:, None]

        def add_crowding(coasting: np.ndarray, braked_by: np.ndarray | float, margin_share: float) -> None:
            """Where each arm would be after ``coasting`` s at its velocity, less ``braked_by`` rad."""
            margin = settings.guard.margin + margin_share * settings.cost.margin
            looked_at = _rows(poses + velocities * coasting - braked_by)
            times = (step_times + coasting.max(axis=-1)).ravel()
            crowded, gradient, _ = crowding(situation.world, looked_at, times, margin)
            slope = settings.cost.obstacle * gradient.reshape(poses.shape)
            total.values[:] += settings.cost.obstacle * crowded.reshape(steps, arms)
            along_pose[:] += slope
            along_velocity[:] += slope * coasting

        # Each arm looks at another moment of its step and of its stop, so together they miss nothing.
        moment = ((np.arange(arms) + 0.5) / arms)[:, None]
        add_crowding((moment - 0.5) * DURATION, 0.0, margin_share=1.0)

        stopping = situation.braking_time(velocities)
        braking = np.minimum(stopping, (1 - moment**2) * stopping.max(axis=-1, keepdims=True))  # s
        braked_by = braking**2 / 2 * np.sign(velocities) * WEAKEST_BRAKING * situation.world.limits[ACCELERATION]
        add_crowding(settings.guard.reaction + TICK + braking, braked_by, STOP_MARGIN)

    def _add_effort(self, total: Costs, states: np.ndarray, commands: np.ndarray) -> None:
        """The change of command, as a share of what a joint can follow in one step."""
        weight = self.situation.settings.cost.effort
        _, _, last_commands = state_parts(states)
        _, _, along_last_command = state_parts(total.along_state)
        within_reach = np.minimum(self.situation.world.limits[ACCELERATION], 2) * DURATION
        strain = (commands - last_commands) / within_reach
        slope = 2 * weight * strain / within_reach
        total.values[:] += weight * np.square(strain).sum(axis=-1)
        total.along_command[:] += slope
        along_last_command -= slope

    def _add_added_tasks(self, total: Costs, states: np.ndarray, commands: np.ndarray) -> None:
        poses, velocities, last_commands = state_parts(states)
        accelerations = (commands - last_commands) / DURATION
        cost, slopes = self.situation.added_cost(np.array([poses, velocities, accelerations, commands]))
        along_pose, along_velocity, along_acceleration, along_command = slopes
        total.values[:] += cost
        total.along_state[:] += np.concatenate([along_pose, along_velocity, -along_acceleration / DURATION], axis=-1)
        total.along_command[:] += along_acceleration / DURATION + along_command


def _rows(poses: np.ndarray) -> np.ndarray:
    """(steps, arms, joints) as the kernels take them."""
    return np.ascontiguousarray(poses.reshape(-1, poses.shape[-1]))
