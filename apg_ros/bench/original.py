"""The original task: where the policy's own path is clear, how far from it does a method take the tool?"""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace

import numpy as np

from apg_ros.arm.kinematics import World, tool_position
from apg_ros.arm.obstacle import Obstacle
from apg_ros.arm.world import build_world
from apg_ros.backends.simulators import open_simulator
from apg_ros.bench.scenes import least_gaps, policy_paths
from apg_ros.bench.scoring import Score, own_score
from apg_ros.experiments.assignment import Driver
from apg_ros.files.motion import Motion
from apg_ros.files.scene import Scene
from apg_ros.policy.policy import Policy
from apg_ros.reach.assessment import assess
from apg_ros.reach.sampling import draw_reach
from apg_ros.reach.situation import situation_of
from apg_ros.runtime.lockstep import policy_alone
from apg_ros.settings import Configuration

CLEAR = 0.025  # m from the collision spheres, which is about 3 cm from the arm itself
STARTS = 12  # tried for each case
SHIFTS = 60  # of the obstacles, tried for each case


def keep_to_original(
    drive: Driver, scene: Scene, policy: Policy, configuration: Configuration, random: np.random.Generator
) -> Iterator[tuple[float, Score]]:
    """For each case, the tool's greatest distance from the policy's own path, m, and how the motion went."""
    for case in _cases(scene, policy, random):
        situation = situation_of(case, policy, configuration.settings)
        with closing(open_simulator("mujoco", case.obstacles, configuration.sim, configuration.settings.cell)) as arm:
            own = policy_alone(arm, situation, case.start)
            outcome = assess(situation, own)
            if outcome.solved and outcome.gaps.min() >= CLEAR:
                motion = drive(arm, situation, case.start)
                yield departure(situation.world, motion, own), own_score(situation, motion)


def departure(world: World, motion: Motion, own: Motion) -> float:
    """The tool's greatest distance in ``motion`` from its path in ``own``, m. Being early or late does not count."""
    tools, path = (tool_position(world, np.array(one.poses))[0] for one in (motion, own))
    offsets = tools[:, None] - path[:-1]
    steps = np.diff(path, axis=0)
    along = ((offsets * steps).sum(axis=-1) / ((steps * steps).sum(axis=-1) + 1e-18)).clip(0, 1)
    return float(np.linalg.norm(offsets - along[..., None] * steps, axis=-1).min(axis=1).max())


def _cases(scene: Scene, policy: Policy, random: np.random.Generator) -> Iterator[Scene]:
    """The learned goal and a new one, each with the obstacles moved and as they are, and each the tightest found."""
    start, goal = draw_reach(policy.robot, random)
    for reach in scene, replace(scene, start=start, goal=goal):
        starts = np.array([reach.start, *(draw_reach(policy.robot, random)[0] for _ in range(STARTS))])
        paths = policy_paths(policy, reach, starts).paths
        gaps = least_gaps(build_world(policy.robot, reach.obstacles), paths)
        if (gaps > CLEAR).any():
            yield replace(reach, start=starts[_tightest(gaps)])
        layouts = [_shifted(reach.obstacles, shift) for shift in random.normal(0, 0.15, (SHIFTS, 3))]
        gaps = np.array(
            [least_gaps(build_world(policy.robot, layout, first_link=0), paths[:, :1])[0] for layout in layouts]
        )
        if (gaps > CLEAR).any():
            yield replace(reach, obstacles=layouts[_tightest(gaps)])


def _tightest(gaps: np.ndarray) -> int:
    return int(np.where(gaps > CLEAR, gaps, np.inf).argmin())


def _shifted(obstacles: tuple[Obstacle, ...], shift: np.ndarray) -> tuple[Obstacle, ...]:
    return tuple(replace(obstacle, position=obstacle.position + shift) for obstacle in obstacles)
