"""Reaching among obstacles, as a task for Adaptive Policy Gradient."""

import numpy as np

from apg_ros.arm.geometry import crowding
from apg_ros.arm.kinematics import ACCELERATION, tool_position
from apg_ros.arm.robot import TICK
from apg_ros.dynamics.macro_step import DURATION, macro_step, state_parts
from apg_ros.reach.nominal import proposals
from apg_ros.reach.situation import Situation
from apg_ros.safety.envelope import WEAKEST_BRAKING

NEAR_GOAL = 0.04  # m: within this, the cost falls steeply, so that arriving counts for more than coming close
ARRIVAL_WEIGHT = 0.3  # m
STOP_MARGIN = 0.6  # share of the margin that is kept along the path on which the arm would brake
HASTE, HASTE_WEIGHT = 0.9, 3.0  # share of the tool's speed limit that is free, and the cost of going twice that
PROBE = 0.02  # rad or rad/s: wide enough to see past a rough policy's kinks


class ReachProblem:
    """States are those of ``macro_step``. The dynamics are the learned model's ``response``, and nothing else."""

    def __init__(self, situation: Situation, response: np.ndarray) -> None:
        self.situation, self.response = situation, response

    def policy(self, states: np.ndarray) -> np.ndarray:
        return proposals(self.situation, states)

    def policy_slope(self, states: np.ndarray) -> np.ndarray:
        """By finite differences. The imagined arms travel together, so one slope at their mean serves them all."""
        size = states.shape[-1]
        probes = states.mean(axis=1, keepdims=True) + PROBE * np.vstack([np.zeros(size), np.eye(size)])
        answers = self.policy(probes.reshape(-1, size)).reshape(len(states), 1 + size, -1)
        return ((answers[:, 1:] - answers[:, :1]) / PROBE).transpose(0, 2, 1)[:, None]

    def step(self, states: np.ndarray, commands: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return macro_step(self.response, self.situation.detour_limits, states, commands)

    def cost(self, states: np.ndarray, commands: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        situation, weights = self.situation, self.situation.settings.cost
        poses, velocities, last_commands = state_parts(states)
        along_state = np.zeros_like(states)
        along_pose, along_velocity, along_last_command = state_parts(along_state)
        joints = poses.shape[-1]

        rows = poses.reshape(-1, joints).copy()
        error, jacobians = situation.task.residual(situation.world, rows)
        distance = np.sqrt(np.square(error).sum(axis=1) + 0.004**2)
        cost = weights.goal * (distance + ARRIVAL_WEIGHT * distance / (distance + NEAR_GOAL)).reshape(states.shape[:2])
        steepness = weights.goal * (1 + ARRIVAL_WEIGHT * NEAR_GOAL / (distance + NEAR_GOAL) ** 2) / distance
        along_pose[:] = ((steepness[:, None] * error)[:, None] @ jacobians).reshape(poses.shape)

        jacobians = tool_position(situation.world, rows)[1].reshape(*cost.shape, 3, joints)
        tool_velocities = jacobians @ velocities[..., None]
        haste = np.linalg.norm(tool_velocities, axis=-2) / (HASTE * situation.world.tool_speed)
        if (excess := np.maximum(haste - 1, 0)).any():  # the guard would cut it; the pose's small part is left out
            cost += HASTE_WEIGHT * np.square(excess[..., 0])
            steepness = 2 * HASTE_WEIGHT * excess / np.maximum(haste, 1) / (HASTE * situation.world.tool_speed) ** 2
            along_velocity[:] = steepness * (tool_velocities * jacobians).sum(axis=-2)

        # Each imagined arm looks at another moment of its stride and of its stop, so together they miss nothing.
        moment = ((np.arange(states.shape[1]) + 0.5) / states.shape[1])[:, None]
        stopping = situation.braking_time(velocities)
        braked = np.minimum(stopping, (1 - moment**2) * stopping.max(axis=-1, keepdims=True))
        slowing = braked**2 / 2 * np.sign(velocities) * WEAKEST_BRAKING * situation.world.limits[ACCELERATION]
        began = DURATION * np.arange(len(states))[:, None]
        on_the_way = (moment - 0.5) * DURATION, 0.0, 1.0
        on_the_stop = situation.settings.guard.reaction + TICK + braked, slowing, STOP_MARGIN
        for coasting, shortfall, share in on_the_way, on_the_stop:
            margin = situation.settings.guard.margin + share * weights.margin
            looked_at = (poses + velocities * coasting - shortfall).reshape(-1, joints)
            times = (began + coasting.max(axis=-1)).ravel()
            crowded, gradient, _ = crowding(situation.world, looked_at, times, margin)
            cost += weights.obstacle * crowded.reshape(cost.shape)
            along_pose += weights.obstacle * gradient.reshape(poses.shape)
            along_velocity += weights.obstacle * gradient.reshape(poses.shape) * coasting

        within_reach = np.minimum(situation.world.limits[ACCELERATION], 2) * DURATION
        strain = (commands - last_commands) / within_reach
        cost += weights.effort * np.square(strain).sum(axis=-1)
        along_command = 2 * weights.effort * strain / within_reach
        along_last_command[:] = -along_command
        if situation.settings.task.active:
            accelerations = (commands - last_commands) / DURATION
            added, slopes = situation.added_cost(np.array([poses, velocities, accelerations, commands]))
            cost += added
            along_state += np.concatenate([slopes[0], slopes[1], -slopes[2] / DURATION], axis=-1)
            along_command += slopes[2] / DURATION + slopes[3]
        return cost, along_state, along_command
