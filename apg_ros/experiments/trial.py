"""A Gymnasium experiment, and how a policy is scored in it."""

from collections.abc import Callable
from dataclasses import dataclass

import gymnasium
import numpy as np

from apg_ros.experiments.curve import Score
from apg_ros.learning.generic import CostFunction, PolicyFunction

STARTS = range(2**31, 2**31 + 10)  # seeds of the test episodes; learning draws its own from below these
HOLD = 100  # last steps of an episode, over which the added task is judged


@dataclass(frozen=True)
class Trial:
    make_env: Callable[[], gymnasium.Env]
    steps: int  # in a whole episode
    scale: tuple[float, ...]  # typical size of each part of an observation
    cost: CostFunction  # what learning lowers
    miss: Callable[[np.ndarray], np.ndarray]  # m from the added task's target, for observations on the last axis
    tolerance: float  # m

    def score(self, policy: PolicyFunction) -> Score:
        """On unseen starts, without noise. An episode that ends early counts as staying where it ended."""
        envs = [self.make_env() for _ in STARTS]
        states = np.array([env.reset(seed=seed)[0] for env, seed in zip(envs, STARTS, strict=True)], float)
        going = np.ones(len(envs), bool)
        rewards = 0.0
        misses = []
        for _ in range(self.steps):
            if going.any():
                actions = policy(states)
            for index in np.flatnonzero(going):
                states[index], reward, terminated, _, _ = envs[index].step(actions[index])
                rewards += float(reward)
                going[index] = not terminated
            misses.append(self.miss(states))
        held = np.array(misses[-HOLD:])
        return Score(-rewards / len(envs), float(held.mean()), bool(going.all() and held.max() < self.tolerance))
