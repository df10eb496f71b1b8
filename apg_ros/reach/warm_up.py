"""Loads every kernel, so that no control tick ever waits for one. The first time on a machine, that compiles them."""

from functools import partial

import numpy as np

from apg_ros.arm.gaps import finger_gaps, link_gaps
from apg_ros.arm.geometry import clearance, crowding, distance_to_obstacle
from apg_ros.arm.inverse_kinematics import pose_error
from apg_ros.arm.kinematics import link_frames, tool_position
from apg_ros.arm.least_squares import LevenbergMarquardt, Quadratic, damped_least_squares
from apg_ros.arm.robot import gen3_lite
from apg_ros.arm.speed_profile import speed_profile
from apg_ros.arm.time_optimal import Terms, evaluate
from apg_ros.arm.tree_search import find_way
from apg_ros.arm.world import build_world
from apg_ros.dynamics.macro_step import macro_step, ramp_towards
from apg_ros.dynamics.model import nominal_fit, response_of
from apg_ros.dynamics.response import advance, anticipate, at_rest, command_windows, replay
from apg_ros.jit import quick_start
from apg_ros.reach.forecast import follow_guarded
from apg_ros.reach.joint_path import JointPath
from apg_ros.safety.envelope import ENVELOPE, stops_for
from apg_ros.safety.guard import guard
from apg_ros.safety.identification import CELLS, narrow, steady_speeds


@quick_start()
def warm_up() -> None:
    robot = gen3_lite()  # the kernels are the same for every robot
    world = build_world(robot)
    response = response_of(nominal_fit(robot))
    zeros = np.zeros((1, robot.joint_count))
    states = at_rest(zeros)
    stops = stops_for(ENVELOPE, 0.05)
    guard(world, command_windows(response, world.limits, states), stops, 1.0, 0.01, 0.0, states, zeros)
    narrow(CELLS, np.arange(1), np.array([[zeros[0]] * 2]), zeros.repeat(3, axis=0), states[0], world.limits, 1.0)
    steady_speeds(zeros)
    advance(response, world.limits, states, zeros)
    replay(response, world.limits, states, zeros[None])
    ahead = anticipate(response, world.limits, states)
    ramp_towards(response, world.limits, ahead, zeros)
    macro_step(response, world.limits, ahead, zeros)
    clearance(world, zeros, 0.1)
    crowding(world, zeros, np.zeros(1), 0.1)
    link_frames(world, zeros)
    tool_position(world, zeros)
    distance_to_obstacle(world.obstacles, 0, 0.0, 0.0, 0.0)
    link_gaps(world, zeros[0], 0.1)
    finger_gaps(robot, world, zeros[0], 0.0)
    pose_error(world, zeros, np.zeros((1, 3)), np.eye(3)[None], 0.2, False)
    find_way(world, zeros[0], zeros[0], 0.0, 1.0, 1, 0)
    path = JointPath(np.vstack([zeros, zeros + 1]), np.zeros(2))
    path.follow(response, world.limits, ahead)
    path.distance_from(zeros[0])
    speed_profile(path.lengths, path.tangents, path.tangents, path.speeds, world.limits[0], 0.0, 0.0)
    follow_guarded(world, response, world.limits, path.arrays, (stops, 1.0, 0.01), states, 1)
    damped_least_squares(np.ones((1, 1, 1)), np.ones((1, 1, 1)), 1.0)
    terms = Terms(world.limits, np.ones((3, 3)), 1.0, 0.01, 0.01, 0.0, 2, 1.0)
    ends = np.zeros((1, 2, 2, robot.joint_count))
    cost = partial(evaluate, world, terms, np.zeros(1), ends, np.ones((1, 2, 2)))
    controls = np.zeros((1, 4 * robot.joint_count + 1))
    LevenbergMarquardt(lambda points: Quadratic(points, *cost(points)), controls, 1.0).step()


if __name__ == "__main__":
    warm_up()
