"""``apg scenes``: seeded scenes in which a way through is proven to exist."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from apg_ros.arm.geometry import clearance
from apg_ros.arm.kinematics import World, tool_position
from apg_ros.arm.world import build_world
from apg_ros.bench import manipulation
from apg_ros.bench.families import FAMILIES
from apg_ros.bench.skills import skill
from apg_ros.bench.solvable import find_way
from apg_ros.dynamics.model import nominal_fit, response_of
from apg_ros.dynamics.response import at_rest
from apg_ros.errors import InputError
from apg_ros.files.atomic import write_atomically
from apg_ros.files.document import Entry
from apg_ros.files.options import seed_number, whole_number
from apg_ros.files.output import output_folder
from apg_ros.files.scene import Scene, parse_scene
from apg_ros.policy.policy import Policy
from apg_ros.reach.forecast import Forecast, forecast
from apg_ros.reach.sampling import FARTHEST, NEAREST, START_GAP, draw_reach
from apg_ros.reach.situation import situation_of
from apg_ros.resources import SAMPLE_POLICY, resource
from apg_ros.settings import Settings
from apg_ros.tasks.task import PointTask

TRIALS = 5  # starts a scene
SPREAD = 0.15  # rad that each joint may differ by between them
# Gaps between the collision spheres and anything else, m. The real arm lies a few millimetres inside its spheres.
WAY_GAP = 0.008
CRASH_GAP = -0.02
PATIENCE = 6.0  # s in which the policy must arrive when nothing is in its way
ATTEMPTS = 500


def main(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser("apg scenes", description="Generate scenes of some families in turn.")
    families = [*FAMILIES, *manipulation.FAMILIES, "skill"]
    parser.add_argument(
        "--families", nargs="+", choices=families, default=list(FAMILIES), help="default: all but grasp, job and skill"
    )
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="folder for the scene files")
    parser.add_argument("--count", type=whole_number(1, 10_000), default=50, metavar="N", help="default: 50")
    parser.add_argument("--seed", type=seed_number, default=0, metavar="S", help="the same seed gives the same scenes")
    parser.add_argument("--policy", type=Path, metavar="POLICY.yaml", help="default: the sample policy")
    options = parser.parse_args(arguments)
    policy = Policy(options.policy or resource(SAMPLE_POLICY))
    with output_folder(options.out):
        for index in range(options.count):
            family = options.families[index % len(options.families)]
            file = options.out / f"{family}_{index // len(options.families) + 1:02}.yaml"
            document = generate(family, policy, np.random.default_rng([options.seed, index]))
            content = yaml.safe_dump(document, sort_keys=False, default_flow_style=None).encode()
            if file.is_file() and file.read_bytes() != content:
                raise InputError(f"--out: '{file}' already holds another scene; choose another folder")
            write_atomically(file, content)
            print(file, flush=True)
    return 0


def generate(family: str, policy: Policy, random: np.random.Generator) -> dict[str, Any]:
    """The content of a scene file."""
    if family == "skill":
        return skill(policy, random)
    if family not in manipulation.FAMILIES:
        return _reach(family, policy, random)
    while not (document := manipulation.FAMILIES[family](policy.robot, random)):
        pass
    return document


def _reach(family: str, policy: Policy, random: np.random.Generator) -> dict[str, Any]:
    """One in which the policy alone crashes."""
    robot = policy.robot
    for _ in range(ATTEMPTS):
        start, goal = draw_reach(robot, random)
        offsets = random.uniform(-SPREAD, SPREAD, (3 * TRIALS, robot.joint_count))
        starts = np.vstack([start, start + offsets]).round(3)
        alone = policy_paths(policy, Scene(start, goal), starts)
        empty = build_world(robot)
        if np.isinf(alone.arrivals).any() or least_gaps(empty, alone.paths[:, :1])[0] < WAY_GAP:
            continue  # the policy must fail for the obstacles alone
        obstacles = FAMILIES[family](tool_position(empty, alone.paths[:, 0].copy())[0], goal, random)
        document = {"start": start.tolist(), "start_spread": SPREAD, "goal": goal.tolist(), "obstacles": obstacles}
        try:
            scene = parse_scene(Entry(Path(family), "", document), robot=robot)
        except InputError:  # an obstacle landed on the arm
            continue
        world = build_world(robot, scene.obstacles, first_link=0)
        chosen = np.flatnonzero(clearance(world, starts, START_GAP)[1] < 0)[: 1 + TRIALS]
        if len(chosen) <= TRIALS or chosen[0] != 0 or least_gaps(world, alone.paths[:, chosen]).max() > CRASH_GAP:
            continue
        ends = PointTask(goal).end_poses(world, WAY_GAP, random)
        if all(find_way(world, pose, ends, WAY_GAP, random) is not None for pose in starts[chosen]):
            return document | {"trials": starts[chosen[1:]].tolist()}
    raise InputError(
        f"--policy: no {family} scene in {ATTEMPTS} attempts; with no obstacles, '{policy.file}' must reach goals "
        f"{NEAREST[0]:g} to {FARTHEST[0]:g} m in front of the base within {PATIENCE:g} s"
    )


def policy_paths(policy: Policy, scene: Scene, starts: np.ndarray) -> Forecast:
    """What the policy alone would do on the nominal arm, passing through whatever is in its way."""
    situation = situation_of(scene, policy, Settings())
    response = response_of(nominal_fit(policy.robot))
    return forecast(situation, response, None, at_rest(starts), guarded=False, patience=PATIENCE)


def least_gaps(world: World, paths: np.ndarray) -> np.ndarray:
    """The least gap, m, along each of (samples, arms, joints) paths."""
    samples, arms, joints = paths.shape
    gaps = clearance(world, paths.reshape(-1, joints).copy(), 0.1)[0]
    return gaps.reshape(samples, arms).min(axis=0)
