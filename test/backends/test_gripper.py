"""The simulated gripper, which both simulators share."""

import numpy as np
import pytest

from apg_ros.arm.kinematics import tool_pose
from apg_ros.arm.obstacle import Obstacle
from apg_ros.arm.robot import TICK, gen3_lite
from apg_ros.arm.world import build_world
from apg_ros.backends.mujoco_arm import MujocoArm
from apg_ros.settings import SimSettings

DOWN = np.array([-0.193, -0.065, 1.077, 1.571, 1.999, 1.378])
TOOL, _ = tool_pose(build_world(gen3_lite()), DOWN)


def after(arm, seconds):
    for _ in range(round(seconds / TICK)):
        arm.advance(TICK)
    return arm.read()


def arm_among(*obstacles):
    arm = MujocoArm(obstacles, SimSettings())
    arm.reset(DOWN)
    return arm


def test_a_stroke_takes_as_long_as_the_real_one():
    arm = arm_among()
    arm.grip(1.0)
    assert after(arm, 1.1).closure == pytest.approx(0.5)
    assert after(arm, 1.2).closure == 1


def test_what_is_pinched_is_carried_into_things_and_falls_when_it_is_let_go():
    can = Obstacle("can", "cylinder", TOOL - [0, 0, 0.04], np.array([0.05, 0.05, 0.12]))
    arm = arm_among(can, Obstacle("fence", "box", TOOL + np.array([0, 0.1, -0.16]), np.array([0.3, 0.02, 0.2])))
    arm.grip(1.0)
    reading = after(arm, 2.5)
    assert 0.3 < reading.closure < 0.7 and not reading.contacts
    arm.command(np.array([0.3, 0, 0, 0, 0, 0]))
    assert after(arm, 2.2).contacts == ("the held object and 'fence'",)
    arm.reset(DOWN)
    assert arm.gripper.obstacles[0] is can and arm.read().closure == 0
    for closure in 1.0, 0.0:
        arm.grip(closure)
        after(arm, 2.5)
    assert arm.gripper.obstacles[0].position == pytest.approx([*TOOL[:2], 0.06], abs=0.004)


def test_fingers_that_close_on_what_they_cannot_carry_report_a_contact():
    arm = arm_among(Obstacle("rail", "box", TOOL - [0, 0, 0.24], np.array([0.04, 0.04, 0.5])))
    arm.grip(1.0)
    assert after(arm, 2.5).contacts == ("gripper_base_link and 'rail'",)
