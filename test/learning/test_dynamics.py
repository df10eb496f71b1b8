"""The dynamics that the learner is given, learned or known, and their slopes."""

import numpy as np
import pytest

from apg_ros.arm.robot import gen3_lite
from apg_ros.dynamics.model import nominal_fit, response_of
from apg_ros.experiments import cartpole
from apg_ros.experiments.free_reach import FreeReach, random_reaches
from apg_ros.learning.dynamics import LearnedDynamics


def slopes_by_differences(function, states, commands):
    both = np.hstack([states, commands])
    size = states.shape[1]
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
        states = random.uniform(-2, 2, (500, 2))
        commands = random.uniform(-1, 3, (500, 1))
        model.learn(states, commands, swing(states, commands))
    return model


def test_the_model_learns_a_nonlinear_system_whose_input_slope_varies(learned):
    states = np.array([[1.8, -1.5], [0.9, 1.5]])
    commands = np.array([[0.0], [2.0]])
    after, _, along_command = learned(states, commands)
    assert after == pytest.approx(swing(states, commands), abs=0.005)
    assert along_command[:, 1, 0] == pytest.approx(0.05 * (1 - 0.3 * states[:, 1]), abs=0.005)


def test_the_models_slope_along_the_state_matches_finite_differences(learned):
    random = np.random.default_rng(1)
    states = random.uniform(-2, 2, (5, 2))
    commands = random.uniform(-1, 3, (5, 1))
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
    env = cartpole.Pushed()
    states = np.array([[0.3, -0.5, 0.1, 0.8]])
    commands = np.array([[-0.4]])
    env.reset(seed=0)
    env.unwrapped.state = states[0]
    after, *slopes = cartpole.true_dynamics(states, commands)
    assert after[0] == pytest.approx(env.step(commands[0])[0], abs=1e-6)
    differences = slopes_by_differences(cartpole.true_dynamics, states, commands)
    assert np.concatenate(slopes, axis=-1) == pytest.approx(differences, abs=1e-7)


def test_the_free_reachs_slopes_match_finite_differences():
    random = np.random.default_rng(0)
    problem = FreeReach(gen3_lite(), response_of(nominal_fit(gen3_lite())))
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
