"""The joint count, the limits and the shapes all come from the robot that is passed in."""

import re
from dataclasses import dataclass

import numpy as np
from policies import python_policy

from apg_ros.adaptation.store import load_adapter, save_adapter
from apg_ros.arm.geometry import clearance
from apg_ros.arm.obstacle import Obstacle
from apg_ros.arm.robot import TICK, gen3_lite, parse_robot
from apg_ros.policy.policy import Policy
from apg_ros.runtime.stepped import SteppedLoop
from apg_ros.settings import Settings
from apg_ros.tasks.task import PointTask

GOAL = np.array([0.3, -0.3, 0.3])
SEVENTH_JOINT = """
  <joint name="joint_7" type="revolute">
    <parent link="gripper_base_link"/><child link="probe_link"/><origin xyz="0 0 0.13" rpy="1.5708 0 0"/>
    <limit lower="-1" upper="1" velocity="0.5" acceleration="2" effort="1"/>
  </joint>
  <link name="probe_link">
    <collision><origin xyz="0 0.03 0"/><geometry><sphere radius="0.02"/></geometry></collision>
  </link>
  <joint name="tool_frame_joint" type="fixed">
    <parent link="probe_link"/><child link="tool_frame"/><origin xyz="0 0.04 0" rpy="0 0 0"/>
  </joint>
"""
SEVENTH_HINT = '<hint joint="joint_7" home="0" from="-1" to="1" route="0.5" evasion="0.3"/></apg_ros>'


def seven_joints():
    urdf = re.sub(r'<joint name="tool_frame_joint".*?</joint>', SEVENTH_JOINT, gen3_lite().description, flags=re.S)
    return parse_robot(urdf.replace("</apg_ros>", SEVENTH_HINT))


def straight_policy(folder, robot):
    source = "def act(x): return x / np.maximum(np.linalg.norm(x, axis=1, keepdims=True) / 0.15, 1)"
    return Policy(python_policy(folder, source, observation=["goal_position_rel"], action="tool_velocity"), robot=robot)


def reach(loop, task, obstacles=()):
    """The poses of an arm that obeys three ticks late, within the robot's acceleration limits."""
    robot = loop.policy.robot
    poses, velocity, sent = [robot.home], 0 * robot.home, [0 * robot.home] * 3
    loop.inputs.set_obstacles(obstacles, 0.0)
    loop.inputs.set_trouble("obstacles", "")
    loop.set_goal(task)
    while loop.status in ("waiting", "moving"):
        sent.append(loop.step((poses[-1], velocity)))
        most = TICK * robot.acceleration_limit
        velocity = velocity + np.clip(sent[-4] - velocity, -most, most)
        poses.append(poses[-1] + TICK * velocity)
    assert (np.abs(sent) <= robot.speed_limit).all()
    return np.array(poses)


def test_an_arm_with_seven_joints_learns_its_way_round_a_ball_and_keeps_it(tmp_path):
    policy = straight_policy(tmp_path, seven_joints())
    loop = SteppedLoop(policy, Settings())
    poses = reach(loop, PointTask(GOAL), (Obstacle("ball", "sphere", np.array([0.4, -0.05, 0.38]), np.full(3, 0.1)),))
    assert (loop.status, poses.shape[1]) == ("arrived", 7)
    assert clearance(loop.situation.world, poses, 0.1)[0].min() > 0
    save_adapter(tmp_path, loop.library.detours, loop.fit, policy)
    assert len(load_adapter(tmp_path, policy)[0]) == len(loop.library.detours) > 0


@dataclass(frozen=True, eq=False)
class FromAbove(PointTask):
    """A task of the test's own, which is done anywhere on the vertical through its position."""

    def residual(self, world, poses):
        residual, jacobian = super().residual(world, poses)
        return residual[:, :2], jacobian[:, :2]


def test_a_new_task_is_one_class(policy):
    loop = SteppedLoop(policy, Settings())
    post = Obstacle("post", "cylinder", np.array([0.45, -0.1, 0.25]), np.array([0.06, 0.06, 0.5]))
    task = FromAbove(GOAL)
    poses = reach(loop, task, (post,))
    assert loop.status == "arrived" and loop.library.detours
    assert task.distance(loop.situation.world, poses[-1:]) < 0.018
