"""The paper's Algorithm 1 as printed."""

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


@pytest.mark.parametrize("amended", [False, True])
def test_algorithm_1_moves_a_gain_matrix_to_the_added_goal(amended):
    random = np.random.default_rng(0)
    problem = Slider()
    actor = Network.zero(np.zeros(2), np.ones(2), 1, random, width=0)
    critic = Network.zero(np.zeros(1), np.ones(1), 1, random, width=16)
    rates = (0.001, 0.01) if amended else (0.005, 0.05)
    replay = Replay(problem, actor, critic, ReplaySettings(0.5, *rates, 32, 300, amended), random)
    for _ in range(400):
        state = random.uniform(-1, 2, (1, 1))
        for _ in range(5):
            command = adapted(actor, state, -state) + random.normal(0, 0.1)
            outcome = problem.step(state, command)[0]
            replay.learn(state[0], -state[0], command[0], outcome[0])
            state = outcome
    for _ in range(50):
        state = problem.step(state, adapted(actor, state, -state))[0]
    assert state[0, 0] == pytest.approx(1, abs=0.25)  # a gradient through both V terms is biased under noise
    assert actor.slope(actor.layers(np.zeros((3, 2)))).shape == (3, 1, 2)


def test_one_step_of_algorithm_1_is_equations_9_to_14():
    """Written out for linear networks, at a stored command that the present policy would not give."""
    random = np.random.default_rng(0)
    problem = Slider()
    discount = 0.9
    actor_rate = 0.1
    critic_rate = 0.2
    actor, critic = (Network.zero(np.zeros(size), np.ones(size), 1, random, width=0) for size in (2, 1))
    critic.weights[-1][:] = 0.7  # V = 0.7 x + 0
    state = 0.3
    command = 0.9
    outcome = 0.5
    replay = Replay(problem, actor, critic, ReplaySettings(discount, actor_rate, critic_rate), random)
    replay.learn(*np.array([[state], [-state], [command], [outcome]]))

    error = (state - 1) ** 2 + 0.1 * command**2 + discount * 0.7 * outcome - 0.7 * state
    slope = 0.7 - critic_rate * 2 * error * (discount * outcome - state)
    offset = -critic_rate * 2 * error * (discount - 1)
    assert critic(np.array([[0.0], [1.0]]))[:, 0] == pytest.approx([offset, offset + slope], rel=1e-5)
    step = -actor_rate * (0.2 * command + discount * slope / 5)
    assert actor.weights[-2] == pytest.approx([step], rel=1e-5)
    assert actor.weights[-1][:, 0] == pytest.approx([step * state, -step * state], rel=1e-5)


def test_algorithm_1_values_an_early_end_as_staying_there():
    random = np.random.default_rng(0)
    actor, critic = (Network.zero(np.zeros(size), np.ones(size), 1, random, width=0) for size in (2, 1))
    replay = Replay(Slider(), actor, critic, ReplaySettings(0.5, 0.0, 0.3), random)
    here = np.ones(1)
    end = np.zeros(1)
    for _ in range(200):
        replay.learn(here, -here, -5 * here, end)
        replay.store_terminal(end, -end)
    assert critic(end[None])[0, 0] == pytest.approx(1 / (1 - 0.5), abs=0.01)  # a cost of 1 a step, for ever
