"""The parts of the learner that the experiments added."""

import numpy as np
import pytest

from apg_ros.learning.apg import adapted
from apg_ros.learning.network import Network
from apg_ros.learning.replay import Replay, ReplaySettings


class Slider:
    """x⁺ = x + u / 5. The black box heads for 0, and the added cost wants 1."""

    def policy(self, states):
        return -states

    def step(self, states, commands):
        return states + commands / 5, np.ones((len(states), 1, 1)), np.full((len(states), 1, 1), 0.2)

    def cost(self, states, commands):
        return np.square(states - 1)[..., 0] + 0.1 * np.square(commands)[..., 0], 2 * (states - 1), 0.2 * commands


@pytest.mark.parametrize("adam", [False, True])
@pytest.mark.parametrize("recompute", [False, True])
def test_algorithm_1_moves_a_gain_matrix_to_the_added_goal(adam, recompute):
    random, task = np.random.default_rng(0), Slider()
    actor = Network.zero(np.zeros(2), np.ones(2), 1, random, width=0)
    critic = Network.zero(np.zeros(1), np.ones(1), 1, random, width=16)
    rates = (0.001, 0.01) if adam else (0.005, 0.05)
    replay = Replay(task, actor, critic, ReplaySettings(0.5, *rates, 32, 300, adam, recompute), random)
    for _ in range(400):
        state = random.uniform(-1, 2, (1, 1))
        for _ in range(5):
            command = adapted(actor, state, -state) + random.normal(0, 0.1)
            outcome = task.step(state, command)[0]
            replay.learn(state[0], -state[0], command[0], outcome[0])
            state = outcome
    for _ in range(50):
        state = task.step(state, adapted(actor, state, -state))[0]
    assert state[0, 0] == pytest.approx(1, abs=0.25)  # a gradient through both V terms is biased under noise
    assert actor.slope(actor.layers(np.zeros((3, 2)))).shape == (3, 1, 2)
