"""The family of scene for a repeating policy: something stands on its figure, and reaches a little higher."""

from typing import Any

import numpy as np

from apg_ros.arm.gaps import obstacle_gaps
from apg_ros.arm.geometry import is_clear
from apg_ros.arm.kinematics import tool_position
from apg_ros.arm.obstacle import Obstacle
from apg_ros.arm.world import build_world
from apg_ros.bench.families import listed
from apg_ros.dynamics.macro_step import DURATION
from apg_ros.dynamics.model import nominal_fit, response_of
from apg_ros.dynamics.response import at_rest
from apg_ros.errors import InputError
from apg_ros.policy.policy import Policy
from apg_ros.reach.situation import Situation
from apg_ros.reach.skill import ROOMY, SkillController, lap_of, own_motion
from apg_ros.settings import Settings
from apg_ros.tasks.task import SkillTask

START = np.array([-0.14, -0.826, 1.034, 1.571, 1.281, 1.431])  # rad: the tool points down, 38 cm from the base
LEAD_IN = 4.0  # s in which the policy gets onto its figure
WATCHED = 60.0  # s
ATTEMPTS = 100


def skill(policy: Policy, random: np.random.Generator) -> dict[str, Any]:
    """The content of a scene file, which lasts for two laps and a half. A third of the lap, at least, stays clear."""
    robot = policy.robot
    bare = build_world(robot)
    response = response_of(nominal_fit(robot))
    for _ in range(ATTEMPTS if policy.repeats else 0):
        start = (START + np.eye(len(START))[0] * random.uniform(-0.6, 0.6)).round(3)
        tool = tool_position(bare, start[None])[0][0]
        goal = (tool * random.uniform(0.85, 0.95) + random.normal(0, 0.015, 3)).round(3)
        situation = Situation(policy, SkillTask(goal), (), Settings())
        own = own_motion(situation, response, SkillController(robot.joint_count), at_rest(start[None]), WATCHED)
        lap = own.poses[-lap_of(own.seen) :].copy()
        spot = random.choice(tool_position(bare, lap)[0]) + np.r_[random.normal(0, 0.02, 2), random.uniform(0.01, 0.05)]
        size = np.r_[random.uniform(0.03, 0.08, 2), spot[2]]
        thing = Obstacle("thing", "box", spot * [1, 1, 0.5], size)
        world = build_world(robot, [thing])
        gaps = obstacle_gaps(world, lap, ROOMY)
        fair = gaps.min() < -0.01 and np.mean(gaps >= ROOMY) > 1 / 3 and is_clear(world, start[None], ROOMY / 2)[0]
        if fair and is_clear(bare, own.poses, 0.02).all():
            duration = round(LEAD_IN + 2.5 * DURATION * len(lap))
            obstacles = [listed("thing", "box", position=thing.position, size=size)]
            return {"start": start.tolist(), "goal": goal.tolist(), "duration": duration, "obstacles": obstacles}
    raise InputError(
        f"--policy: no skill scene was found; '{policy.file}' must have 'repeats: true', and go round a figure of "
        "20 cm or so about its goal, clear of the table"
    )
