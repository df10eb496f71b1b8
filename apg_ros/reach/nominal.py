"""Turns the policy, with or without a learned network around it, into wishes for the guard to check."""

import numpy as np

from apg_ros.adaptation.problem import proposals
from apg_ros.arm.robot import RATE
from apg_ros.dynamics.macro_step import ramp_towards
from apg_ros.dynamics.response import SENT, VELOCITY, Q
from apg_ros.learning.apg import adapted
from apg_ros.learning.network import Network
from apg_ros.policy.policy import Policy
from apg_ros.reach.situation import Situation


class NominalController:
    """Steers some arms through one reach. With no ``actor``, the policy runs exactly as it would alone."""

    def __init__(self, actor: Network | None, arms: int = 1) -> None:
        self.actor = actor
        self.listening = False  # whether its last wish came straight from a policy's topic
        self._action = np.empty((arms, 0))  # the policy's last raw output, once there is one
        self._finishing = np.zeros(arms, bool)  # the arms that the network has handed back to the policy
        self._due = 1.0  # policy steps owed, since its rate need not be ours

    def command(self, situation: Situation, response: np.ndarray, states: np.ndarray, ahead: np.ndarray) -> np.ndarray:
        """This tick's commands, rad/s, for arm ``states`` and what ``anticipate`` makes of them."""
        self.listening = False
        if self.actor is not None and (authority := situation.settings.reach.authority):
            proposed = proposals(situation, ahead)
            targets = proposed + authority * (adapted(self.actor, ahead, proposed) - proposed)
            if situation.goal.orientation_binds:  # the network only learns to bring the tool there; the policy turns it
                self._finishing |= situation.distance(ahead[:, :6]) < situation.settings.reach.tolerance
                targets[self._finishing] = proposed[self._finishing]
            self._action = self._action[:, :0]
            return ramp_towards(response, situation.detour_limits, ahead, targets)
        policy = situation.policy
        if policy.heard is not None:
            self.listening = True
            return policy.heard[None]
        if not self._action.size:
            self._action, self._due = _first_memory(policy, states), 1.0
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
        self._finishing = self._finishing[arms]


def _first_memory(policy: Policy, states: np.ndarray) -> np.ndarray:
    """From rest, zeros, as after a reset in training. Taking over a moving arm, what was really commanded."""
    commands = states[:, SENT]
    return policy.action_for(commands, states[:, Q]) * commands.any(axis=1, keepdims=True)
