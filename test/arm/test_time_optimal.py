"""The cost that makes a trajectory quick."""

import numpy as np
import pytest

from apg_ros.arm.obstacle import Obstacle
from apg_ros.arm.robot import gen3_lite
from apg_ros.arm.time_optimal import Terms, evaluate
from apg_ros.arm.world import build_world


def test_its_gradient_is_the_slope_of_its_cost():
    random, robot = np.random.default_rng(0), gen3_lite()
    world = build_world(robot, [Obstacle("ball", "sphere", np.array([0.42, 0.05, 0.43]), np.full(3, 0.1))])
    terms = Terms(world.limits, np.array([[0.2, 0.8, 1], [0, 0.8, 1], [0, 1, 1]]), 10.0, 0.01, 0.03, 0.0, 4, 0.2)
    controls = robot.home + np.outer(np.linspace(-0.6, 0.6, 7), np.eye(6)[0]) + random.normal(0, 0.02, (7, 6))
    ends = np.array([[[(controls[0] + controls[1]) / 2, np.eye(6)[0]], [controls[-2:].mean(axis=0), np.eye(6)[0]]]])
    point = np.append(controls, np.log(0.5))

    def at(points, world=world):
        count = len(points)
        paces = np.ones((count, 2, 2))
        return evaluate(world, terms, np.arange(0.25, 5, 0.5), ends.repeat(count, axis=0), paces, points)

    (cost,), (gradient,), _ = at(point[None])
    assert cost > at(point[None], build_world(robot))[0][0] + 1  # the ball is in the way
    nudges = 1e-6 * np.eye(len(point))
    assert (at(point + nudges)[0] - at(point - nudges)[0]) / 2e-6 == pytest.approx(gradient, rel=1e-3, abs=1e-2)
