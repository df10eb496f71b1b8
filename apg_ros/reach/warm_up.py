"""Loads every kernel, so that no control tick ever waits for one. The first time on a machine, that compiles them."""

import numpy as np

from apg_ros.arm.envelope import ENVELOPE, stops_for
from apg_ros.arm.geometry import clearance, crowding, distance_to_obstacle
from apg_ros.arm.guard import guard
from apg_ros.arm.identification import CELLS, narrow
from apg_ros.arm.kinematics import link_frames, tool_position
from apg_ros.arm.model import nominal_fit, response_of
from apg_ros.arm.response import advance, anticipate, at_rest, replay
from apg_ros.arm.world import build_world
from apg_ros.jit import quick_start
from apg_ros.reach.stride import glide, stride


@quick_start()
def warm_up() -> None:
    world, response, zeros = build_world(), response_of(nominal_fit()), np.zeros((1, 6))
    states = at_rest(zeros)
    guard(world, response, stops_for(ENVELOPE, 0.05), 1.0, 0.01, 0.0, states, zeros)
    narrow(CELLS, np.arange(1), np.zeros((1, 2, 6)), np.zeros((3, 6)), states[0], world.limits, 1.0)
    advance(response, world.limits, states, zeros)
    replay(response, world.limits, states, zeros[None])
    ahead = anticipate(response, world.limits, states)
    glide(response, world.limits, ahead, zeros)
    stride(response, world.limits, ahead, zeros)
    clearance(world, zeros, 0.1)
    crowding(world, zeros, np.zeros(1), 0.1)
    link_frames(world, zeros)
    tool_position(world, zeros)
    distance_to_obstacle(world.obstacles, 0, 0.0, 0.0, 0.0)


if __name__ == "__main__":
    warm_up()
