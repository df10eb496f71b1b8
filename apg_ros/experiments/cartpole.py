"""Cartpole with a continuous force: balance the pole, and then also stop the cart 1 m to the right."""

import gymnasium
import numpy as np
import torch
from gymnasium.envs.classic_control import CartPoleEnv

from apg_ros.errors import ApgError
from apg_ros.experiments.trial import Trial
from apg_ros.learning.generic import CostFunction, PolicyFunction
from apg_ros.learning.tuner import Tuner

STEPS = 500
TARGET = 1.0  # m
FULL_FORCE = 10.0  # N
MOST_BALANCING_EPISODES = 60


class Pushed(gymnasium.ActionWrapper):
    """Gymnasium's own cartpole, pushed with any force up to its usual one."""

    def __init__(self) -> None:
        self._cartpole = CartPoleEnv()
        super().__init__(gymnasium.wrappers.TimeLimit(self._cartpole, STEPS))
        self.action_space = gymnasium.spaces.Box(-1, 1, (1,))

    def action(self, action: np.ndarray) -> np.int64:
        self._cartpole.force_mag = FULL_FORCE * min(abs(float(action[0])), 1.0)
        return np.int64(1 if action[0] > 0 else 0)  # to the right, or to the left


def cost_about(target: float, pull: float) -> CostFunction:
    """Squares of the cart's distance from ``target``, weighted by ``pull``, of the tilt, both speeds and the force."""
    centre = torch.tensor([target, 0, 0, 0])
    weights = torch.tensor([pull, 0.1, 10.0, 0.1], dtype=torch.float64)
    return lambda states, forces: (states - centre).square() @ weights + 0.1 * forces[:, 0].square()


TRIAL = Trial(Pushed, STEPS, (1.0, 1.0, 0.2, 1.0), cost_about(TARGET, 1.0), lambda x: abs(x[..., 0] - TARGET), 0.05)
BALANCE = cost_about(0.0, 0.1)
_PHYSICS = CartPoleEnv()


def true_dynamics(states: np.ndarray, commands: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """x⁺ by the equations of Barto, Sutton and Anderson, and its slopes by a complex step, which is exact."""
    cart = _PHYSICS
    nudge = 1e-20
    _, speed, tilt, spin, force = (np.hstack([states, commands])[:, None] + 1j * nudge * np.eye(5)).transpose(2, 0, 1)
    sine = np.sin(tilt)
    cosine = np.cos(tilt)
    free = (FULL_FORCE * force + cart.polemass_length * spin**2 * sine) / cart.total_mass
    turn = (cart.gravity * sine - cosine * free) / (cart.length * (4 / 3 - cart.masspole * cosine**2 / cart.total_mass))
    change = cart.tau * np.stack([speed, free - cart.polemass_length * turn * cosine / cart.total_mass, spin, turn], 1)
    slopes = change.imag / nudge
    return states + change[..., 0].real, np.eye(4) + slopes[..., :4], slopes[..., 4:]


def lqr() -> PolicyFunction:
    """The regulator for ``BALANCE``, on the true dynamics about the upright."""
    _, (a,), (b,) = true_dynamics(np.zeros((1, 4)), np.zeros((1, 1)))
    weights = BALANCE(*torch.eye(5, dtype=torch.float64).split([4, 1], dim=1)).numpy()
    value = q = np.diag(weights[:4])
    for _ in range(2000):  # Riccati's recursion
        gain = b.T @ value @ a / (weights[4] + b.T @ value @ b)
        value = q + a.T @ value @ (a - b @ gain)
    return lambda states: -states @ gain.T


def trained_balance(seed: int) -> Tuner:
    """A policy that APG trains from nothing, with a learned model, until the pole stays up from every test start."""
    tuner = Tuner(Pushed(), lambda states: np.zeros((len(states), 1)), BALANCE, scale=TRIAL.scale, noise=0.3, seed=seed)
    for _ in range(MOST_BALANCING_EPISODES):
        tuner.episode()
        if TRIAL.score(tuner).original == -STEPS:
            return tuner
    raise ApgError(f"the pole was not balanced after {MOST_BALANCING_EPISODES} episodes; try another --seed")
