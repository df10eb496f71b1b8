"""DDPG, PPO and SAC from Stable-Baselines3 on cartpole: first the original task, and then the added one."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any

import gymnasium
import numpy as np
from stable_baselines3 import DDPG, PPO, SAC
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.noise import NormalActionNoise
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm

from apg_ros.experiments.cartpole import STEPS, TRIAL, Pushed
from apg_ros.experiments.curve import Score
from apg_ros.experiments.plan import Plan

SCALE = np.array(TRIAL.scale, np.float32)
NETWORKS = {"net_arch": [64, 64], "optimizer_kwargs": {"fused": True}}  # as wide as ours
REPLAYING = {"learning_rate": 3e-3, "batch_size": 128, "tau": 0.02, "policy_kwargs": NETWORKS}
# The best of the settings in docs/paper.md. The discount is 0.99 unless it is given.
SETTINGS: dict[str, tuple[Any, dict[str, Any]]] = {
    "ddpg": (DDPG, REPLAYING | {"gamma": 0.98, "action_noise": NormalActionNoise(np.zeros(1), np.full(1, 0.1))}),
    "ppo": (PPO, {"learning_rate": 3e-3, "n_steps": 512, "batch_size": 128, "policy_kwargs": {"log_std_init": -1}}),
    "sac": (SAC, REPLAYING | {"ent_coef": "auto_0.1"}),
}


class _Rewarded(gymnasium.Wrapper):
    """Gymnasium's reward of 1 a step, until the task is ``added``. That stays positive, so falling never pays."""

    added = False

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict]:
        state, reward, terminated, truncated, info = self.env.step(action)
        return state, float(_reward(state) if self.added else reward), terminated, truncated, info


class _AfterEachEpisode(BaseCallback):
    def __init__(self, carry_on: Callable[[], bool]) -> None:
        super().__init__()
        self._carry_on = carry_on

    def _on_step(self) -> bool:
        return not self.locals["dones"][0] or self._carry_on()


def run_rival(plan: Plan) -> None:
    """Each of the two tasks may take as many steps as ``plan.episodes`` whole episodes have."""
    run = plan.run
    rewarded = _Rewarded(Pushed())
    algorithm, options = SETTINGS[run.method]
    env = gymnasium.wrappers.TransformObservation(rewarded, lambda state: state / SCALE, None)
    rival: BaseAlgorithm = algorithm("MlpPolicy", env, seed=run.seed, device="cpu", **deepcopy(options))
    rival.set_logger(Logger(None, []))

    def score() -> Score:
        return TRIAL.score(lambda states: rival.predict(states / SCALE, deterministic=True)[0])

    def adapting() -> bool:
        run.add(score(), rival.num_timesteps)
        return run.converged() is None

    rival.learn(plan.episodes * STEPS, _AfterEachEpisode(lambda: score().original > -STEPS))
    run.pretraining_steps = rival.num_timesteps
    rewarded.added = True
    run.add(score(), 0)
    if run.scores[0].original > -STEPS:
        run.cut_short = "the original task was not mastered within the budget"
    if isinstance(rival, OffPolicyAlgorithm) and rival.replay_buffer:
        # Its experience is still good, with the rewards that it would now earn.
        buffer = rival.replay_buffer
        buffer.rewards[:] = _reward(buffer.next_observations * SCALE)
        rival.learning_starts = 0
    rival.learn(plan.episodes * STEPS, _AfterEachEpisode(adapting))


def _reward(states: np.ndarray) -> np.ndarray:
    return 1 / (1 + 2 * TRIAL.miss(states))
