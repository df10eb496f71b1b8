"""The learner's gradients, against the paper's equations written out in torch and against finite differences."""

import numpy as np
import pytest
import torch
from support import SCENE

from apg_ros.adaptation.problem import ReachProblem
from apg_ros.adaptation.updates import blank_actor, resting
from apg_ros.dynamics.model import nominal_fit, response_of
from apg_ros.dynamics.response import DECAY, DRIFT, FIRST, KNOTS, SECOND
from apg_ros.files.scene import load_scene
from apg_ros.learning.apg import Learner, adapted
from apg_ros.learning.network import Network
from apg_ros.reach.situation import situation_of
from apg_ros.settings import Settings

DISCOUNT = 0.9
A = np.array([[1, 0.1], [-0.2, 0.9]])
B = np.array([[0.0], [0.3]])
GAIN = np.array([[-0.7, -0.4]])


class Spring:
    """A small problem with every slope known."""

    def policy(self, states):
        return np.sin(states @ GAIN.T)

    def policy_slope(self, states):
        return np.cos(states @ GAIN.T)[..., None] * GAIN

    def step(self, states, commands):
        return states @ A.T + commands @ B.T, np.tile(A, (len(states), 1, 1)), np.tile(B, (len(states), 1, 1))

    def cost(self, states, commands):
        return (
            np.square(states - 1).sum(axis=-1) + 0.1 * np.square(commands).sum(axis=-1),
            2 * (states - 1),
            0.2 * commands,
        )


def rough_network(inputs, outputs, random, size=0.2):
    network = Network.zero(random.normal(size=inputs), random.uniform(1, 2, inputs), outputs, random, width=8)
    network.weights = [weight + size * random.normal(size=weight.shape) for weight in network.weights]
    return network


def spring_learner(deviation=0.0, through_target=True):
    random = np.random.default_rng(0)
    actor = rough_network(3, 1, random)
    critic = rough_network(2, 1, random)
    return Learner(Spring(), actor, critic, DISCOUNT, deviation, through_target), random.normal(size=(5, 2))


def in_torch(network):
    weights = [torch.tensor(weight, requires_grad=True) for weight in network.weights]

    def forward(x):
        first, first_bias, second, second_bias, last, last_bias, linear = weights
        inputs = (torch.as_tensor(x) - torch.tensor(network.centre)) / torch.tensor(network.scale)
        return ((inputs @ first + first_bias).tanh() @ second + second_bias).tanh() @ last + last_bias + inputs @ linear

    return forward, weights


def flat(arrays):
    return np.concatenate([np.ravel(array) for array in arrays])


def slope_of(output, inputs):
    return flat([part.numpy() for part in torch.autograd.grad(output.sum(), inputs)])


def numerical_slope(loss, weights, direction, nudge=1e-6):
    losses = []
    for step in nudge, -2 * nudge, nudge:
        for weight, part in zip(weights, direction, strict=True):
            weight += step * part
        losses.append(loss())
    return (losses[0] - losses[1]) / (2 * nudge)


def test_before_learning_the_output_is_the_black_boxs(policy):
    scene = load_scene(SCENE)
    random = np.random.default_rng(0)
    response = response_of(nominal_fit(policy.robot))
    states = random.normal(size=(20, 18))
    proposals = ReachProblem(situation_of(scene, policy, Settings()), response).policy(states)
    assert np.abs(proposals).max() > 0.1
    assert (adapted(blank_actor(scene.start, random), states, proposals) == proposals).all()


def test_the_critic_follows_equation_11():
    learner, states = spring_learner()
    window = learner.rollout(states, np.zeros((1, 5, 1)))
    costs = learner.costs(window)[0]
    value, weights = in_torch(learner.critic)
    expected = 0
    for x, cost, next_x in zip(states, costs[0], window.states[1], strict=True):
        delta = cost + DISCOUNT * value(next_x).item() - value(x).item()
        expected += (
            2 / len(states) * delta * (DISCOUNT * slope_of(value(next_x), weights) - slope_of(value(x), weights))
        )
    assert flat(learner.critic_gradient(window, costs)[1]) == pytest.approx(expected)


def test_the_actor_follows_equation_14():
    learner, states = spring_learner()
    window = learner.rollout(states, np.zeros((1, 5, 1)))
    value, _ = in_torch(learner.critic)
    residual, weights = in_torch(learner.actor)
    expected = 0
    for x, proposal, u, next_x in zip(states, window.proposals[0], window.commands[0], window.states[1], strict=True):
        du_dtheta = slope_of(residual(np.r_[x, proposal]), weights)
        next_x = torch.tensor(next_x, requires_grad=True)
        expected += (0.2 * u * du_dtheta + DISCOUNT * (slope_of(value(next_x), next_x) @ B) * du_dtheta) / len(states)
    assert flat(learner.actor_gradient(window, *learner.costs(window)[1:])) == pytest.approx(expected)


@pytest.mark.parametrize("steps", [1, 6])
def test_both_gradients_match_finite_differences(steps):
    learner, states = spring_learner(deviation=0.3)
    random = np.random.default_rng(1)
    noise = random.normal(0, 0.1, (steps, 5, 1))
    window = learner.rollout(states, noise)
    costs, *slopes = learner.costs(window)
    for network, loss, gradient in [
        (learner.actor, lambda: actor_loss(learner, states, noise), learner.actor_gradient(window, *slopes)),
        (learner.critic, lambda: learner.critic_gradient(window, costs)[0], learner.critic_gradient(window, costs)[1]),
    ]:
        direction = [random.normal(size=weight.shape) for weight in network.weights]
        assert flat(gradient) @ flat(direction) == pytest.approx(
            numerical_slope(loss, network.weights, direction), rel=1e-5
        )


def actor_loss(learner, states, noise):
    window = learner.rollout(states, noise)
    terms = np.vstack([learner.costs(window)[0], learner.critic(window.states[-1])[:, 0]])
    return (learner.discount ** np.arange(len(terms)) @ terms).mean()


def test_the_arms_actor_gradient_matches_finite_differences(policy):
    """Through the lagged model, the black box, the kinematics and the obstacles."""
    scene = load_scene(SCENE)
    random = np.random.default_rng(0)
    response = response_of(nominal_fit(policy.robot))
    response[:, [DECAY, FIRST, SECOND]] = [-0.4, 0.2, 0.15]
    response[:, DRIFT:] = -0.02 * np.sin(3 * KNOTS)
    problem = ReachProblem(situation_of(scene, policy, Settings()), response)
    learner = Learner(problem, rough_network(24, 6, random, 0.005), rough_network(18, 1, random), 0.99, 0.01)
    states = resting(scene.start[None])
    noise = np.zeros((16, 1, 6))
    window = learner.rollout(states, noise)
    gradient = learner.actor_gradient(window, *learner.costs(window)[1:])
    direction = [part / np.linalg.norm(flat(gradient)) for part in gradient]
    numerical = numerical_slope(lambda: actor_loss(learner, states, noise), learner.actor.weights, direction, 1e-5)
    assert np.linalg.norm(flat(gradient)) == pytest.approx(numerical, rel=0.03)


def test_updates_lower_the_cost():
    learner, states = spring_learner(through_target=False)
    costs = [learner.update(learner.rollout(states, np.zeros((20, 5, 1))), 0.01, 0.02)[0] for _ in range(100)]
    assert costs[-1] < 0.6 * costs[0]
