"""Grasping what only a depth camera has seen: the loop, the reader and the simulator, in lock-step."""

from dataclasses import replace

import numpy as np
import pytest
from depth_camera import DepthCamera, box, looking
from reader import Reader

from apg_ros.arm.robot import TICK
from apg_ros.backends.mujoco_arm import MujocoArm
from apg_ros.runtime.stepped import SteppedLoop
from apg_ros.settings import SimSettings
from apg_ros.tasks.step import ANYTHING, Step
from apg_ros.tasks.task import PointTask, PoseTask

START = np.array([-0.193, -0.065, 1.077, 1.571, 1.999, 1.378])
AHEAD = np.array([0.5, 0.5, 0.5, 0.5])  # level along x, with the fingers closing along y
CARTON = box([0.55, -0.1, 0.075], [0.05, 0.065, 0.15])
TAKING = PoseTask(np.array([0.55, -0.1, 0.11]), AHEAD)


def see_through(policy, boxes, steps, **flaws):
    camera = DepthCamera(looking([0.9, -0.5, 0.6], [0.5, 0, 0.1]), width=200, height=150, view=1.0, **flaws)
    reader, arm = Reader(**camera.parameters), MujocoArm(boxes, SimSettings())
    loop, contacts = SteppedLoop(policy, reader.settings), set()
    arm.reset(START)
    job = loop.begin(steps)
    for tick in range(3000):
        reading = arm.read()
        contacts.update(reading.contacts)
        if tick % 12 == 0:
            reader.pose, reader.closure = reading.position, loop.hand.gripper.shape
            reader.held = (loop.hand.payload.held,) if loop.hand.payload.held else ()
            reader.look(camera, arm.gripper.obstacles)
            loop.inputs.set_obstacles(reader.obstacles, loop.clock())
            loop.inputs.set_trouble("obstacles", reader.trouble)
        arm.command(loop.step((reading.position, reading.velocity), reading.closure))
        if loop.hand.gripper.command is not None:
            arm.grip(loop.hand.gripper.command)
        arm.advance(TICK)
        if job.done():
            break
    assert not contacts
    return job.result(0), arm.gripper.obstacles[0].position


def test_an_object_that_only_a_camera_knows_is_picked_up_and_set_down(policy):
    placing = Step(PointTask(np.array([0.45, 0.2, 0.11])), place_on="table", upright=True)
    leaving = Step(PointTask(np.array([0.3, 0, 0.4])))
    outcome, where = see_through(policy, [CARTON], [Step(TAKING, grasp=ANYTHING), placing, leaving])
    assert outcome, outcome
    assert where == pytest.approx([0.45, 0.2, 0.076], abs=0.002)


def test_a_plain_pose_round_it_is_reached_with_an_error_of_calibration(policy):
    outcome, _ = see_through(policy, [CARTON], [Step(TAKING)], shift=(0.004, 0.004, 0.004))
    assert outcome, outcome


def test_its_neighbour_still_counts(policy):
    neighbour = replace(CARTON, position=np.array([0.55, -0.2, 0.075]), size=np.array([0.05, 0.03, 0.15]))
    outcome, _ = see_through(policy, [CARTON, neighbour], [Step(TAKING, grasp=ANYTHING)])
    assert outcome.cause == "refused" and "and 'seen by a camera'" in outcome.reason
