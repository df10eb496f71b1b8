"""The nominal command: the policy's, with or without a detour around it, before the guard checks it."""

from functools import partial

import numpy as np

from apg_ros.arm.geometry import is_clear
from apg_ros.arm.inverse_kinematics import refine
from apg_ros.arm.robot import RATE
from apg_ros.dynamics.macro_step import ramp_towards, state_parts
from apg_ros.dynamics.response import SENT, VELOCITY, Q
from apg_ros.learning.apg import adapted
from apg_ros.learning.network import Network
from apg_ros.reach.joint_path import JointPath
from apg_ros.reach.situation import Situation

Actor = Network | JointPath  # what steers in a detour


class NominalController:
    """Steers some arms through one reach. With no ``actor``, the policy runs exactly as it would alone."""

    def __init__(self, actor: Actor | None, arms: int = 1) -> None:
        self.actor = actor
        self.listening = False  # whether its last command came straight from a policy's topic
        self._memory: np.ndarray | None = None  # the policy's, for each arm, while it drives alone
        self._action = np.empty((arms, 0))  # its last raw output then
        self._due = 1.0  # policy steps owed, since its rate need not be ours
        self._finishing = np.zeros(arms, bool)  # the arms that the network has handed back to the policy
        self._aimed: JointPath | None = None  # the actor, if it is one, aimed at this very goal

    def command(self, situation: Situation, response: np.ndarray, states: np.ndarray, ahead: np.ndarray) -> np.ndarray:
        """This tick's commands, rad/s, for arm ``states`` and what ``anticipate`` makes of them."""
        self.listening = False
        if self.actor is None or not situation.settings.reach.authority:
            return self._policy_alone(situation, states)
        self._memory = None
        if isinstance(self.actor, JointPath):
            self._aimed = self._aimed or _aimed(situation, self.actor)
            return _along(situation, response, self._aimed, ahead)
        proposed = proposals(situation, ahead)
        correction = adapted(self.actor, ahead, proposed) - proposed  # Δ
        targets = proposed + situation.settings.reach.authority * correction
        if situation.task.exact:  # a network only brings the tool to the place, and the policy may then turn it
            self._finishing |= situation.at_position(state_parts(ahead)[0])
            targets[self._finishing] = proposed[self._finishing]
        return ramp_towards(response, situation.detour_limits, ahead, targets)

    def settled(self, situation: Situation, ahead: np.ndarray) -> bool:
        """Whether the one arm that it steers has got where it is going."""
        return bool(situation.settled(ahead)[0])

    def keep(self, arms: np.ndarray) -> None:
        """Go on with only some of the arms."""
        self._finishing = self._finishing[arms]
        if self._memory is not None:
            self._memory = self._memory[arms]
            self._action = self._action[arms]

    def _policy_alone(self, situation: Situation, states: np.ndarray) -> np.ndarray:
        policy = situation.policy
        poses = states[:, Q]
        if policy.heard is not None:
            self.listening = True
            return policy.heard[None]
        if self._memory is None:
            # From rest it is blank, as after a reset in training. Taking over a moving arm, it is what was commanded.
            moving = states[:, SENT].any(axis=1, keepdims=True)
            self._memory = np.where(moving, policy.memory_after(states[:, SENT], poses), 0.0)
            self._due = 1.0
        while self._due > 1 - 1e-9:
            self._action, self._memory = policy.step(poses, states[:, VELOCITY], situation.goal, self._memory)
            self._due -= 1
        self._due += (policy.rate if policy.has_memory else min(policy.rate, RATE)) / RATE
        return policy.command(self._action, poses)


def _aimed(situation: Situation, path: JointPath) -> JointPath:
    """``path``, bent a little to end just at the goal, unless it stops short of that for lack of room."""
    world = situation.world
    end = refine(world, partial(situation.task.residual, world), path.poses[-1:].copy())
    if not is_clear(world, end, situation.settings.guard.margin)[0]:
        return path
    shares = path.lengths[:, None] / path.lengths[-1]
    return JointPath(path.poses + shares * (end - path.poses[-1]), path.speeds)


def _along(situation: Situation, response: np.ndarray, path: JointPath, ahead: np.ndarray) -> np.ndarray:
    commands = path.follow(response, situation.detour_limits, ahead)
    authority = situation.settings.reach.authority
    if authority == 1:
        return commands
    own = ramp_towards(response, situation.detour_limits, ahead, proposals(situation, ahead))
    return own + authority * (commands - own)


def proposals(situation: Situation, ahead: np.ndarray) -> np.ndarray:
    """π(x) inside a detour, rad/s. The policy remembers what was really commanded, not what it asked for."""
    policy = situation.policy
    poses, velocities, last_commands = state_parts(ahead)
    action, _ = policy.step(poses, velocities, situation.goal, policy.memory_after(last_commands, poses))
    return policy.command(action, poses)
