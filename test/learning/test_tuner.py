"""The parts of the learner that the experiments added."""

import gymnasium
import numpy as np
import pytest
from support import ROOT

from apg_ros.errors import InputError
from apg_ros.learning.apg import Diverged
from apg_ros.learning.tuner import Tuner


def test_the_documented_example_adds_its_task():
    page = (ROOT / "docs/paper.md").read_text()
    names = {}
    exec(page.split("```python\n")[1].split("```")[0], names)
    env = names["env"]
    tuner = names["tuner"]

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
