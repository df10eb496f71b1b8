"""The nominal command: the policy's, with or without a detour around it, before the guard checks it."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from apg_ros.arm.geometry import is_clear
from apg_ros.arm.inverse_kinematics import refine
from apg_ros.dynamics.macro_step import ramp_towards, state_parts
from apg_ros.learning.apg import adapted
from apg_ros.learning.network import Network
from apg_ros.reach.joint_path import JointPath
from apg_ros.reach.policy_run import PolicyRun
from apg_ros.reach.situation import Situation
from apg_ros.tasks.task import REACHED, Task


@dataclass(frozen=True, eq=False)
class Offset:
    """A network that moves the arm off a repeating policy's own motion, and back; see ``skill``."""

    network: Network


Actor = Network | JointPath | Offset  # what steers in a detour


class NominalController:
    """Steers some arms through one reach. With no ``actor``, the policy runs exactly as it would alone."""

    may_pause = False  # whether an arm that stands still may be doing as it should

    def __init__(self, actor: Actor | None, arms: int = 1) -> None:
        self.actor = actor
        self.run = PolicyRun()
        self.listening = False  # whether its last command came straight from a policy's topic
        self._finishing = np.zeros(arms, bool)  # the arms that the network has handed back to the policy
        self._aimed: tuple[Task, JointPath] | None = None  # the actor, if it is a path, aimed at that very goal

    def command(self, situation: Situation, response: np.ndarray, states: np.ndarray, ahead: np.ndarray) -> np.ndarray:
        """This tick's commands, rad/s, for arm ``states`` and what ``anticipate`` makes of them."""
        self.listening = False
        authority = situation.settings.reach.authority
        if isinstance(self.actor, JointPath) and authority:
            return self._along(situation, response, self.actor, states, ahead)
        if not (isinstance(self.actor, Network) and authority):
            return self.policy_alone(situation, states)
        if self.run.remote or (situation.policy.gripper_output and not self.run.imagined):
            proposed = self.run.command(situation.policy, situation.goal, states)
        else:
            proposed = proposals(situation, ahead)
        correction = adapted(self.actor, ahead, proposed) - proposed  # Δ
        targets = proposed + authority * correction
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
        self.run.keep(arms)

    def policy_alone(self, situation: Situation, states: np.ndarray) -> np.ndarray:
        policy = situation.policy
        if policy.heard is not None:
            self.listening = True
            return policy.heard[None]
        return self.run.command(policy, situation.goal, states)

    def _along(
        self, situation: Situation, response: np.ndarray, path: JointPath, states: np.ndarray, ahead: np.ndarray
    ) -> np.ndarray:
        if self._aimed is None or not self._aimed[0].same_as(situation.task, 1e-4):
            self._aimed = situation.task, aimed(situation, path)
        commands = self._aimed[1].follow(response, situation.detour_limits, ahead)
        authority = situation.settings.reach.authority
        if authority == 1 and (self.run.imagined or not situation.policy.gripper_output):
            return commands
        proposed = self.run.command(situation.policy, situation.goal, states)
        own = ramp_towards(response, situation.detour_limits, ahead, proposed)
        return own + authority * (commands - own)


def aimed(situation: Situation, path: JointPath) -> JointPath:
    """``path``, bent a little to end just at the goal, unless it stops short of that for lack of room or reach."""
    world = situation.world
    end = refine(world, partial(situation.task.residual, world), path.poses[-1:].copy())
    if situation.distance(end)[0] > REACHED or not is_clear(world, end, situation.settings.guard.margin)[0]:
        return path
    shares = path.lengths[:, None] / path.lengths[-1]
    return JointPath(path.poses + shares * (end - path.poses[-1]), path.speeds)


def proposals(situation: Situation, ahead: np.ndarray) -> np.ndarray:
    """π(x) inside a detour, rad/s. The policy remembers what was really commanded, not what it asked for."""
    policy = situation.policy
    poses, velocities, last_commands = state_parts(ahead)
    action, _ = policy.step(poses, velocities, situation.goal, policy.memory_after(last_commands, poses))
    return policy.command(action, poses)
