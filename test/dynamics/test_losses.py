"""An arm with a dead band, droop and sag, of which neither the model nor the guard is told."""

import numpy as np
import pytest
from support import SCENE

from apg_ros.backends.mujoco_arm import MujocoArm
from apg_ros.dynamics.losses import Losses
from apg_ros.dynamics.response import LOSSES
from apg_ros.files.scene import load_scene
from apg_ros.reach.assessment import assess
from apg_ros.reach.situation import Situation
from apg_ros.runtime.lockstep import reach
from apg_ros.runtime.stepped import SteppedLoop
from apg_ros.settings import Configuration
from apg_ros.tasks.task import joint_task

ARM = {"sim.dead_band": 0.02, "sim.droop": 0.15, "sim.sag": 0.08}
START = load_scene(SCENE).start


def last_of_three_reaches(policy, changes):
    configuration = Configuration().changed(changes)
    loop, arm = SteppedLoop(policy, configuration.settings), MujocoArm((), configuration.sim)
    for travel in np.array([[1, 0.3, -0.5, 1, 1, 1], [-1, -0.3, 0.4, -1, 0.5, -1], [0.8, -0.4, -0.6, -1, -1.2, 1]]):
        situation = Situation(policy, joint_task(policy.robot, START + travel), (), configuration.settings)
        motion = reach(arm, loop, situation, START)
    return assess(situation, motion), np.mean(motion.model_errors), loop.controller.monitor.response[:, LOSSES]


def test_the_lifted_model_learns_them_and_the_arm_ends_nearer_for_it(policy):
    lifted, lifted_error, losses = last_of_three_reaches(policy, ARM)
    linear, linear_error, none = last_of_three_reaches(policy, ARM | {"koopman.lifted": False})
    assert np.median(losses[:, :2], axis=0) == pytest.approx([0.02, 0.15], rel=0.3) and not none.any()
    assert lifted_error < linear_error / 2
    assert lifted.solved and lifted.distance < linear.distance / 2


def test_an_arm_that_has_none_is_not_given_any(policy):
    assert not last_of_three_reaches(policy, {})[2].any()


def test_the_command_for_an_effect_has_that_effect(policy):
    losses = Losses(policy.robot, np.tile([0.03, 0.2, 0.1], (6, 1)), START)
    effects = np.outer([-0.6, -0.01, 0, 0.003, 0.3], np.ones(6))
    assert losses.effect_of(losses.command_for(effects)) == pytest.approx(effects)
    assert not losses.command_for(np.zeros(6)).any()
