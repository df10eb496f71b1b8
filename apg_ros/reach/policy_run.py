"""The policy as it runs on some arms: at its own rate, and with a memory for each."""

from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

import numpy as np

from apg_ros.arm.robot import RATE
from apg_ros.dynamics.response import SENT, VELOCITY, Q
from apg_ros.errors import InputError
from apg_ros.policy.policy import Goal, Policy

SPARING_RATE = 10.0  # Hz at which a slow policy is asked in the model, unless its memory needs every step
LATE = 20  # ticks without an answer from another process, after which the command is zeros
DEAD = 200  # and after which that is a fault

# Has another process call ``Policy.step`` with these arguments.
Remote = Callable[[np.ndarray, np.ndarray, Goal, np.ndarray], Future[tuple[np.ndarray, np.ndarray]]]


class PolicyRun:
    def __init__(self) -> None:
        self.imagined = True  # whether the arms are only in the model
        self.remote: Remote | None = None
        self.action: np.ndarray | None = None  # its latest raw output
        self._memory: np.ndarray | None = None
        self._due = 1.0  # steps owed, since its rate need not be ours
        self._asked: Future[tuple[np.ndarray, np.ndarray]] | None = None
        self._waited = 0  # ticks

    def __getstate__(self) -> dict[str, Any]:
        """A copy carries on in the model, from where this has got to."""
        return vars(self) | {"imagined": True, "remote": None, "_asked": None, "_waited": 0}

    def command(self, policy: Policy, goal: Goal, states: np.ndarray) -> np.ndarray:
        """This tick's commands, rad/s, for arms in ``states``."""
        poses = states[:, Q]
        if self._memory is None:
            # From rest it is blank, as after a reset in training. Taking over a moving arm, it is what was commanded.
            moving = states[:, SENT].any(axis=1, keepdims=True)
            self._memory = np.where(moving, policy.memory_after(states[:, SENT], poses), 0.0)
        if self.remote:
            self._step_remotely(policy, self.remote, goal, states)
        while not self.remote and (self._due > 1 - 1e-9 or self.action is None):
            self.action, self._memory = policy.step(poses, states[:, VELOCITY], goal, self._memory)
            self._due -= 1
        fastest = SPARING_RATE if policy.slow and self.imagined else RATE
        self._due += (policy.rate if policy.has_memory else min(policy.rate, fastest)) / RATE
        if self.action is None or self._waited > LATE:
            return np.zeros_like(poses)
        return policy.command(self.action, poses)

    def keep(self, arms: np.ndarray) -> None:
        """Go on with only some of the arms."""
        if self._memory is not None and self.action is not None:
            self._memory = self._memory[arms]
            self.action = self.action[arms]

    def _step_remotely(self, policy: Policy, remote: Remote, goal: Goal, states: np.ndarray) -> None:
        """Take in the last answer if it has come, and ask for the next. Steps that there is no time for are lost."""
        if self._asked and self._asked.done():
            self.action, self._memory = self._asked.result()
            self._asked = None
        self._waited = self._waited + 1 if self._asked else 0
        if self._waited > DEAD:
            raise InputError(f"{policy.file}: the model has not answered for {DEAD / RATE:g} s")
        if self._asked is None and self._due > 1 - 1e-9:
            assert self._memory is not None
            self._asked = remote(states[:, Q].copy(), states[:, VELOCITY].copy(), goal, self._memory)
            self._due = min(self._due - 1, 1.0)
