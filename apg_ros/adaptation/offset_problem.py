"""Keeping a repeating policy's motion among obstacles, as a problem for Adaptive Policy Gradient.

The state is the offset's own, as ``macro_step`` has it, then what ``SkillController`` sees of the policy, and last the
place in the policy's rollout. The black box enters through that rollout, which no offset changes.
"""

import numpy as np

from apg_ros.adaptation.bending import CROWDING_WEIGHT, Departure
from apg_ros.adaptation.problem import ReachProblem
from apg_ros.dynamics.macro_step import DURATION, macro_step
from apg_ros.dynamics.response import steady_gain
from apg_ros.learning.apg import Costs
from apg_ros.reach.situation import Situation
from apg_ros.reach.skill import RETURN_GAIN, Rollout, returning


class OffsetProblem:
    def __init__(self, situation: Situation, response: np.ndarray, own: Rollout) -> None:
        self._joints = joints = situation.robot.joint_count
        self._limits = situation.world.limits
        self._response = response
        self._reach = ReachProblem(situation, response)
        self._departure = Departure(situation, own.poses)
        velocities = np.gradient(own.poses, DURATION, axis=0)
        self._own = np.hstack([own.poses, velocities, velocities / steady_gain(response)])
        self._seen = own.seen
        self._size = 3 * joints  # of the offset's state

    def states(self, samples: np.ndarray, offset_states: np.ndarray) -> np.ndarray:
        return np.column_stack([offset_states, self._seen[samples], samples])

    def policy(self, states: np.ndarray) -> np.ndarray:
        return returning(states[:, : self._size])

    def policy_slope(self, states: np.ndarray) -> np.ndarray:
        return -RETURN_GAIN * np.eye(self._joints, states.shape[-1])[None, None]

    def step(self, states: np.ndarray, commands: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        size = self._size
        after, along_state, along_command = macro_step(self._response, self._limits, states[:, :size].copy(), commands)
        samples = np.minimum(states[:, -1].astype(int) + 1, len(self._seen) - 1)
        rest = (0, states.shape[1] - size)
        return (
            self.states(samples, after),
            np.pad(along_state, [(0, 0), rest, rest]),
            np.pad(along_command, [(0, 0), rest, (0, 0)]),
        )

    def cost(self, states: np.ndarray, commands: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The departure from the policy's own motion, and for the whole arm all that a reach costs on its way."""
        samples = states[..., -1].astype(int)
        own = self._own[samples]
        whole = own + states[..., : self._size]
        total = Costs(np.zeros(samples.shape), np.zeros_like(whole), np.zeros_like(commands))
        self._reach.add_costs_of_the_way(total, whole, commands + own[..., -self._joints :])
        weight = 2 * CROWDING_WEIGHT
        along_state = np.zeros_like(states)
        along_state[..., : self._size] = weight * total.along_state
        departure, slopes, _ = self._departure(samples.ravel(), states[..., : self._joints].reshape(samples.size, -1))
        along_state[..., : self._joints] += slopes.reshape(*samples.shape, -1)
        return weight * total.values + departure.reshape(samples.shape), along_state, weight * total.along_command
