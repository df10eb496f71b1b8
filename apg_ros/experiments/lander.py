"""Gymnasium's lunar lander with continuous thrust: hover between the flags instead of landing there."""

import Box2D  # noqa: F401  Gymnasium would report its absence with advice that does not work on Python 3.14
import gymnasium
import numpy as np
import torch
from gymnasium.envs.box2d import LunarLander

from apg_ros.experiments.trial import Trial

STEPS = 400
METRES = np.array([10.0, 20 / 3])  # in one unit of the observed position
HOVER = np.array([0.0, 0.6])  # 4 m above the middle of the pad


class Airborne(gymnasium.Wrapper):
    """An episode ends at touchdown, so the two leg switches drop out of the observation."""

    def __init__(self) -> None:
        super().__init__(gymnasium.wrappers.TimeLimit(LunarLander(continuous=True), STEPS))
        self.observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (6,))

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[np.ndarray, dict]:
        observation, info = self.env.reset(seed=seed, options=options)
        return observation[:6], info

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        return observation[:6], float(reward), terminated or bool(observation[6:].any()), truncated, info


def land(states: np.ndarray) -> np.ndarray:
    """The original policy: lean towards the pad, and sink the more slowly the nearer the ground is."""
    across, height, drift, climb, tilt, spin = states.T
    lean = 0.4 * np.tanh(1.5 * across + 2.5 * drift)
    return np.tanh(np.column_stack([-6 * (climb + 0.5 * height + 0.05), 8 * (tilt - lean) + 8 * spin]))


_CENTRE = torch.tensor([*HOVER, 0, 0, 0, 0])
_WEIGHTS = torch.tensor([10.0, 4.0, 1.0, 0.5, 0.5, 0.5], dtype=torch.float64)


def hover_cost(states: torch.Tensor, thrusts: torch.Tensor) -> torch.Tensor:
    """A distance, rounded off within 0.3 m. Beside the flight there, its square would not notice a steady offset."""
    return ((states - _CENTRE).square() @ _WEIGHTS + 0.002 * thrusts.square().sum(dim=1) + 0.1**2).sqrt()


def _miss(states: np.ndarray) -> np.ndarray:
    return np.linalg.norm((states[..., :2] - HOVER) * METRES, axis=-1)


TRIAL = Trial(Airborne, STEPS, (0.5, 1.0, 0.5, 0.5, 0.3, 0.5), hover_cost, _miss, 0.5)
