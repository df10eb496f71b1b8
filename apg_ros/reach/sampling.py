"""Random reaches over an empty table, for trying policies and for making scenes."""

import numpy as np

from apg_ros.arm.geometry import clearance
from apg_ros.arm.kinematics import POSITION, tool_position
from apg_ros.arm.robot import Robot
from apg_ros.arm.world import build_world

# Where the tool starts and ends: m from the base's axis, rad to either side of x, and m above the table.
NEAREST = np.array([0.25, -1.45, 0.1])
FARTHEST = np.array([0.6, 1.45, 0.55])
SHORTEST, LONGEST = 0.35, 0.8  # m from the tool to its goal
START_RANGE = 0.85  # share of each joint's range that starts are drawn from
START_GAP = 0.025  # m between the collision spheres and anything else
CANDIDATES = 64  # starts that are tried for each goal


def draw_reach(robot: Robot, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """A start, rad, and a goal, m in base_link."""
    world = build_world(robot)
    while True:
        shares = random.uniform(-1, 1, (CANDIDATES, robot.joint_count))
        poses = (START_RANGE * world.limits[POSITION] * shares).round(3)
        radius, azimuth, height = random.uniform(NEAREST, FARTHEST)
        goal = np.round([radius * np.cos(azimuth), radius * np.sin(azimuth), height], 3)
        tools = tool_position(world, poses)[0]
        x, y, z = tools.T
        places = np.column_stack([np.hypot(x, y), np.arctan2(y, x), z])
        distances = np.linalg.norm(tools - goal, axis=1)
        usable = ((places > NEAREST) & (places < FARTHEST)).all(axis=1)
        usable &= clearance(world, poses, START_GAP)[1] < 0
        usable &= (distances > SHORTEST) & (distances < LONGEST)
        usable &= np.abs(poses[:, 0] - places[:, 1]) < 1  # facing its work
        usable &= poses[:, 2] > 0.3  # with the elbow up
        if usable.any():
            return poses[usable.argmax()], goal
