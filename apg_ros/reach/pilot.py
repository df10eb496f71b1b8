"""Turns the policy, with or without a learned network around it, into wishes for the guard to check."""

import numpy as np

from apg_ros.arm.geometry import JOINTS
from apg_ros.arm.response import VELOCITY, Q
from apg_ros.arm.robot import RATE
from apg_ros.learning.apg import adapted
from apg_ros.learning.network import Network
from apg_ros.reach.situation import Situation
from apg_ros.reach.stride import glide
from apg_ros.reach.task import proposals


class Pilot:
    """Steers some arms through one reach. With no ``actor``, the policy runs exactly as it would alone."""

    def __init__(self, actor: Network | None, arms: int = 1) -> None:
        self.actor = actor
        self._action = np.zeros((arms, JOINTS))  # the policy's last raw output
        self._due = 1.0  # policy steps owed, since its rate need not be ours

    def wish(self, situation: Situation, response: np.ndarray, states: np.ndarray, ahead: np.ndarray) -> np.ndarray:
        """This tick's commands, rad/s, for arm ``states`` and what ``anticipate`` makes of them."""
        if self.actor is not None and (authority := situation.settings.reach.authority):
            proposed = proposals(situation, ahead)
            targets = proposed + authority * (adapted(self.actor, ahead, proposed) - proposed)
            return glide(response, situation.world.limits, ahead, targets)
        policy = situation.policy
        while self._due > 1 - 1e-9:
            self._action = policy.act(states[:, Q], states[:, VELOCITY], situation.goal, self._action)
            self._due -= 1
        self._due += (policy.rate if policy.has_memory else min(policy.rate, RATE)) / RATE
        return policy.command(self._action, states[:, Q])

    def settled(self, situation: Situation, ahead: np.ndarray) -> bool:
        """Whether the one arm that it steers has got where it is going."""
        return bool(situation.settled(ahead)[0])

    def keep(self, arms: np.ndarray) -> None:
        """Go on with only some of the arms."""
        self._action = self._action[arms]
