"""The parts of the learner that the experiments added."""

import gymnasium
import numpy as np
import pytest
from support import ROOT

from apg_ros.arm.robot import gen3_lite
from apg_ros.dynamics.model import nominal_fit, response_of
from apg_ros.errors import InputError
from apg_ros.experiments import cartpole
from apg_ros.experiments.free_reach import FreeReach, random_reaches
from apg_ros.learning.apg import Diverged, adapted
from apg_ros.learning.dynamics import LearnedDynamics
from apg_ros.learning.network import Network
from apg_ros.learning.replay import Replay, ReplaySettings
from apg_ros.learning.tuner import Tuner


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
    random, problem = np.random.default_rng(0), Slider()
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
    random, problem, discount, actor_rate, critic_rate = np.random.default_rng(0), Slider(), 0.9, 0.1, 0.2
    actor, critic = (Network.zero(np.zeros(size), np.ones(size), 1, random, width=0) for size in (2, 1))
    critic.weights[-1][:] = 0.7  # V = 0.7 x + 0
    state, command, outcome = 0.3, 0.9, 0.5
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
    replay, here, end = Replay(Slider(), actor, critic, ReplaySettings(0.5, 0.0, 0.3), random), np.ones(1), np.zeros(1)
    for _ in range(200):
        replay.learn(here, -here, -5 * here, end)
        replay.store_terminal(end, -end)
    assert critic(end[None])[0, 0] == pytest.approx(1 / (1 - 0.5), abs=0.01)  # a cost of 1 a step, for ever


def slopes_by_differences(function, states, commands):
    both, size = np.hstack([states, commands]), states.shape[1]
    columns = [
        (function(*np.hsplit(both + nudge, [size]))[0] - function(*np.hsplit(both - nudge, [size]))[0]) / 2e-6
        for nudge in 1e-6 * np.eye(both.shape[1])
    ]
    return np.stack(columns, axis=-1)


def swing(states, commands):
    """A pendulum whose motor is weaker the faster it turns."""
    angle, speed = states.T
    return states + 0.05 * np.column_stack([speed, commands[:, 0] * (1 - 0.3 * speed) - 3 * np.sin(angle)])


@pytest.fixture(scope="module")
def learned():
    random = np.random.default_rng(0)
    model = LearnedDynamics(np.array([1.0, 2.0]), np.array([-1.0]), np.array([3.0]), random)
    for _ in range(3):
        states, commands = random.uniform(-2, 2, (500, 2)), random.uniform(-1, 3, (500, 1))
        model.learn(states, commands, swing(states, commands))
    return model


def test_the_model_learns_a_nonlinear_system_whose_input_slope_varies(learned):
    states, commands = np.array([[1.8, -1.5], [0.9, 1.5]]), np.array([[0.0], [2.0]])
    after, _, along_command = learned(states, commands)
    assert after == pytest.approx(swing(states, commands), abs=0.005)
    assert along_command[:, 1, 0] == pytest.approx(0.05 * (1 - 0.3 * states[:, 1]), abs=0.005)


def test_the_models_slope_along_the_state_matches_finite_differences(learned):
    random = np.random.default_rng(1)
    states, commands = random.uniform(-2, 2, (5, 2)), random.uniform(-1, 3, (5, 1))
    differences = slopes_by_differences(learned, states, commands)
    assert learned(states, commands)[1] == pytest.approx(differences[..., :2], abs=1e-7)


def test_the_model_predicts_no_thrust_in_a_dead_band_but_slopes_towards_it():
    random = np.random.default_rng(0)
    model = LearnedDynamics(np.ones(1), -np.ones(1), np.ones(1), random)
    states, commands = random.uniform(-1, 1, (2, 1000, 1))
    model.learn(states, commands, states + 0.1 * commands * (np.abs(commands) > 0.5))
    commands = np.array([[-0.55], [-0.45], [-0.2], [0.0], [0.2], [0.45], [0.55]])
    after, _, along_command = model(0 * commands, commands)
    assert after[:, 0] == pytest.approx([-0.055, 0, 0, 0, 0, 0, 0.055], abs=0.002)
    assert (along_command > 0).all()


def test_the_true_dynamics_are_those_of_gymnasium():
    env, states, commands = cartpole.Pushed(), np.array([[0.3, -0.5, 0.1, 0.8]]), np.array([[-0.4]])
    env.reset(seed=0)
    env.unwrapped.state = states[0]
    after, *slopes = cartpole.true_dynamics(states, commands)
    assert after[0] == pytest.approx(env.step(commands[0])[0], abs=1e-6)
    differences = slopes_by_differences(cartpole.true_dynamics, states, commands)
    assert np.concatenate(slopes, axis=-1) == pytest.approx(differences, abs=1e-7)


def test_the_free_reachs_slopes_match_finite_differences():
    random, problem = np.random.default_rng(0), FreeReach(gen3_lite(), response_of(nominal_fit(gen3_lite())))
    poses, goals = random_reaches(gen3_lite(), 4, random)
    states = problem.states(np.hstack([poses, random.normal(0, 0.2, poses.shape)]), goals)[0]
    commands = states[:, 6:12] + random.normal(0, 0.05, poses.shape)
    variables = np.r_[:12, 18:24]  # the goal is fixed, and the bearing follows from the pose
    for function in (
        problem.step,
        lambda states, commands: [part[0] for part in problem.cost(states[None], commands[None])],
    ):
        slopes = np.concatenate(function(states, commands)[1:], axis=-1)
        differences = slopes_by_differences(function, states, commands)
        assert slopes[..., variables] == pytest.approx(differences[..., variables], abs=1e-4)


def test_the_documented_example_adds_its_task():
    page = (ROOT / "docs/paper.md").read_text()
    names = {}
    exec(page.split("```python\n")[1].split("```")[0], names)
    env, tuner = names["env"], names["tuner"]

    def final_tilt(policy):
        observation = env.reset(seed=2**31, options={"x_init": 3.0, "y_init": 1.0})[0]
        for _ in range(200):
            observation = env.step(policy(observation[None])[0])[0]
        return observation[1]

    assert abs(final_tilt(names["policy"])) < 0.02
    assert final_tilt(tuner) == pytest.approx(0.25, abs=0.04)


def still(states):
    return np.zeros((len(states), 1))


@pytest.mark.parametrize(
    ("name", "policy", "cost", "complaint"),
    [
        ("CartPole-v1", still, lambda x, u: x[:, 0], "bounded Box"),
        ("FrozenLake-v1", still, lambda x, u: x[:, 0], "flat vectors"),
        ("Pendulum-v1", lambda x: x[:, 0], lambda x, u: x[:, 0], r"policy must give an array \(3, 1\)"),
        ("Pendulum-v1", still, lambda x, u: x.sum(), "tensor of 3 numbers"),
    ],
)
def test_the_tuner_refuses_what_it_cannot_use(name, policy, cost, complaint):
    with pytest.raises(InputError, match=complaint):
        Tuner(gymnasium.make(name), policy, cost)


def test_the_tuner_never_sends_nan():
    tuner = Tuner(gymnasium.make("Pendulum-v1"), lambda states: still(states) + np.nan, lambda x, u: x[:, 0])
    with pytest.raises(Diverged):
        tuner.episode()
    assert tuner.steps == 0
