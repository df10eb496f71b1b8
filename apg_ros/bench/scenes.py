"""``apg scenes``: seeded scenes in which the policy alone crashes, and a way through is proven to exist."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from apg_ros.arm.geometry import clearance
from apg_ros.arm.inverse_kinematics import goal_poses
from apg_ros.arm.kinematics import POSITION, World, tool_position
from apg_ros.arm.robot import gen3_lite
from apg_ros.arm.world import build_world
from apg_ros.bench.families import FAMILIES
from apg_ros.bench.planner import find_way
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
from apg_ros.reach.situation import situation_of
from apg_ros.resources import SAMPLE_POLICY, resource
from apg_ros.settings import Settings

TRIALS, SPREAD = 5, 0.15  # starts a scene, and rad that each joint may differ by
# Gaps between the collision spheres and anything else, m. The real arm lies a few millimetres inside its spheres.
START_GAP, WAY_GAP, CRASH_GAP = 0.025, 0.008, -0.02
# Where the tool starts and ends: m from the base's axis, rad to either side of x, and m above the table.
NEAREST, FARTHEST = np.array([0.25, -1.45, 0.1]), np.array([0.6, 1.45, 0.55])
SHORTEST_REACH, LONGEST_REACH = 0.35, 0.8  # m
START_RANGE = 0.85  # share of each joint's range that starts are drawn from
PATIENCE = 6.0  # s in which the policy must arrive when nothing is in its way
ATTEMPTS = 500


def main(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(
        "apg scenes", description="Generate benchmark scenes of the five families in turn."
    )
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="folder for the scene files")
    parser.add_argument("--count", type=whole_number(1, 10_000), default=50, metavar="N", help="default: 50")
    parser.add_argument("--seed", type=seed_number, default=0, metavar="S", help="the same seed gives the same scenes")
    parser.add_argument("--policy", type=Path, metavar="POLICY.yaml", help="default: the sample policy")
    options = parser.parse_args(arguments)
    policy = Policy(options.policy or resource(SAMPLE_POLICY))
    with output_folder(options.out):
        for index in range(options.count):
            family = list(FAMILIES)[index % len(FAMILIES)]
            file = options.out / f"{family}_{index // len(FAMILIES) + 1:02}.yaml"
            document = generate(family, policy, np.random.default_rng([options.seed, index]))
            content = yaml.safe_dump(document, sort_keys=False, default_flow_style=None).encode()
            if file.is_file() and file.read_bytes() != content:
                raise InputError(f"--out: '{file}' already holds another scene; choose another folder")
            write_atomically(file, content)
            print(file, flush=True)
    return 0


def generate(family: str, policy: Policy, random: np.random.Generator) -> dict[str, Any]:
    """The content of a scene file."""
    for _ in range(ATTEMPTS):
        start, goal = draw_reach(random)
        starts = np.vstack(
            [start, start + random.uniform(-SPREAD, SPREAD, (3 * TRIALS, gen3_lite().joint_count))]
        ).round(3)
        alone = policy_paths(policy, Scene(start, goal), starts)
        empty = build_world(gen3_lite())
        if np.isinf(alone.arrivals).any() or least_gaps(empty, alone.paths[:, :1])[0] < WAY_GAP:
            continue  # the policy must fail for the obstacles alone
        obstacles = FAMILIES[family](tool_position(empty, alone.paths[:, 0].copy())[0], goal, random)
        document = {"start": start.tolist(), "start_spread": SPREAD, "goal": goal.tolist(), "obstacles": obstacles}
        try:
            scene = parse_scene(Entry(Path(family), "", document))
        except InputError:  # an obstacle landed on the arm
            continue
        world = build_world(gen3_lite(), scene.obstacles, first_link=0)
        chosen = np.flatnonzero(clearance(world, starts, START_GAP)[1] < 0)[: 1 + TRIALS]
        if len(chosen) <= TRIALS or chosen[0] != 0 or least_gaps(world, alone.paths[:, chosen]).max() > CRASH_GAP:
            continue
        ends = goal_poses(world, goal, WAY_GAP, random)
        if all(find_way(world, pose, ends, WAY_GAP, random) is not None for pose in starts[chosen]):
            return document | {"trials": starts[chosen[1:]].tolist()}
    raise InputError(
        f"--policy: no {family} scene in {ATTEMPTS} attempts; with no obstacles, '{policy.file}' must reach goals "
        f"{NEAREST[0]:g} to {FARTHEST[0]:g} m in front of the base within {PATIENCE:g} s"
    )


def draw_reach(random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """A start, rad, and a goal, m."""
    world = build_world(gen3_lite())
    while True:
        poses = (START_RANGE * world.limits[POSITION] * random.uniform(-1, 1, (64, gen3_lite().joint_count))).round(3)
        radius, azimuth, height = random.uniform(NEAREST, FARTHEST)
        goal = np.round([radius * np.cos(azimuth), radius * np.sin(azimuth), height], 3)
        tools = tool_position(world, poses)[0]
        places = np.column_stack([np.hypot(*tools.T[:2]), np.arctan2(tools[:, 1], tools[:, 0]), tools[:, 2]])
        distances = np.linalg.norm(tools - goal, axis=1)
        fit = ((places > NEAREST) & (places < FARTHEST)).all(axis=1) & (clearance(world, poses, START_GAP)[1] < 0)
        fit &= (distances > SHORTEST_REACH) & (distances < LONGEST_REACH)
        fit &= (np.abs(poses[:, 0] - places[:, 1]) < 1) & (poses[:, 2] > 0.3)  # facing its work, with the elbow up
        if fit.any():
            return poses[fit.argmax()], goal


def policy_paths(policy: Policy, scene: Scene, starts: np.ndarray) -> Forecast:
    """What the policy alone would do on the nominal arm, passing through whatever is in its way."""
    situation = situation_of(scene, policy, Settings())
    return forecast(
        situation, response_of(nominal_fit(gen3_lite())), None, at_rest(starts), guarded=False, patience=PATIENCE
    )


def least_gaps(world: World, paths: np.ndarray) -> np.ndarray:
    """The least gap, m, along each of (samples, arms, 6) paths."""
    return (
        clearance(world, paths.reshape(-1, gen3_lite().joint_count).copy(), 0.1)[0].reshape(paths.shape[:2]).min(axis=0)
    )
