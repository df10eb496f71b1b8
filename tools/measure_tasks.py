"""Measure each built-in task on generated scenes in which the policy alone breaks it. The figures are in docs/tasks.md.

    python tools/measure_tasks.py [SCENES [SEED]]

Each scene is adapted once, and then driven in MuJoCo from its start and two others that learning has not seen.
"""

import sys
import time
from collections.abc import Iterator

import numpy as np
from scipy.optimize import least_squares

from apg_ros.arm.geometry import clearance
from apg_ros.arm.kinematics import link_frames, tool_position
from apg_ros.arm.robot import TICK
from apg_ros.arm.world import build_world
from apg_ros.backends.simulators import open_simulator
from apg_ros.files.motion import Motion
from apg_ros.files.scene import Scene
from apg_ros.policy.policy import Policy
from apg_ros.reach.assessment import assess
from apg_ros.reach.situation import situation_of
from apg_ros.resources import SAMPLE_POLICY, resource
from apg_ros.runtime.lockstep import adapt, policy_alone, reach, without_learning
from apg_ros.runtime.stepped import SteppedLoop
from apg_ros.settings import Settings, SimSettings, TaskSettings

POLICY = Policy(resource(SAMPLE_POLICY))
WORLD = build_world(POLICY.robot)
ARM = open_simulator("mujoco", (), SimSettings())
SPREAD = 0.03  # rad; a cup that is picked up is upright to about this


def up_in_tool(poses: np.ndarray) -> np.ndarray:
    return link_frames(WORLD, poses)[:, -1, 2, :3] @ POLICY.robot.tool[:, :3]


def tilt(motion: Motion, task: TaskSettings) -> float:
    """The greatest tilt, rad."""
    return float(np.arccos((up_in_tool(np.array(motion.poses)) @ task.upright_axis).clip(-1, 1)).max())


def zone_speed(motion: Motion, task: TaskSettings) -> float:
    """The tool's greatest speed in the zone, m/s."""
    tools = tool_position(WORLD, np.array(motion.poses))[0]
    inside = (np.abs(tools[1:] - task.zone_position) < np.array(task.zone_size) / 2).all(axis=1)
    return float(np.linalg.norm(np.diff(tools, axis=0), axis=1)[inside].max(initial=0) / TICK)


def roughness(motion: Motion, task: TaskSettings) -> float:
    """The integral of squared joint acceleration, rad²/s³."""
    return float(np.square(np.diff(motion.poses, 2, axis=0) / TICK**2).sum() * TICK)


# Each task's measure, and its bound if it has one.
TASKS = {
    "upright": (tilt, TaskSettings().upright_tilt),
    "slow_zone": (zone_speed, TaskSettings().zone_speed),
    "smooth": (roughness, 0.0),
}


def can_end_upright(scene: Scene) -> bool:
    """Whether a plain least-squares search from the start finds a clear, upright pose at the goal."""

    def miss(pose: np.ndarray) -> np.ndarray:
        tilted = up_in_tool(pose[None])[0] - scene.parameters["task.upright_axis"]
        return np.r_[tool_position(WORLD, pose[None])[0][0] - scene.goal, 0.3 * tilted]

    found = least_squares(miss, scene.start, bounds=(-2.45, 2.45))
    return bool(found.cost < 1e-6 and clearance(WORLD, found.x[None], 0.02)[1] < 0)


def broken_scenes(name: str, random: np.random.Generator) -> Iterator[tuple[Scene, float]]:
    """Scenes that the policy solves, with the task's measure at more than twice its bound."""
    measure, bound = TASKS[name]
    while True:
        start = random.uniform([-1, -0.9, 0.8, -1.5, -1.5, -1.5], [1, 0.4, 2.1, 1.5, 1.5, 1.5])
        bearing = start[0] + random.uniform(-1.3, 1.3)
        radius = random.uniform(0.3, 0.5)
        goal = np.array([radius * np.cos(bearing), radius * np.sin(bearing), random.uniform(0.2, 0.5)])
        details = {
            "task.upright_axis": up_in_tool(start[None])[0].tolist(),
            "task.zone_position": goal.tolist(),
            "task.zone_size": [0.3] * 3,
        }
        scene = Scene(start, goal, start_spread=SPREAD, parameters={f"task.{name}": 1, **details})
        situation = situation_of(scene, POLICY, Settings())
        if name == "upright" and not can_end_upright(scene):
            continue
        if clearance(WORLD, start[None], 0.04)[1] < 0 and situation.distance(start[None]) > 0.25:
            alone = policy_alone(ARM, situation, start)
            if assess(situation, alone).arrival and (before := measure(alone, situation.settings.task)) > 2 * bound:
                yield scene, before


def main(count: int = 10, seed: int = 0) -> None:
    for name, (measure, bound) in TASKS.items():
        random = np.random.default_rng(seed)
        rows = []
        solved = met = 0
        for _, (scene, before) in zip(range(count), broken_scenes(name, random), strict=False):
            situation = situation_of(scene, POLICY, Settings())
            began = time.process_time()
            learned = adapt(ARM, situation, scene.start, scene.start_spread)
            spent = time.process_time() - began
            loop = SteppedLoop(POLICY, without_learning(situation.settings), learned.detours, learned.fit)
            for start in scene.start, *(scene.start + random.uniform(-SPREAD, SPREAD, (2, len(scene.start)))):
                motion = reach(ARM, loop, situation, start)
                outcome = assess(situation, motion)
                after = measure(motion, situation.settings.task)
                if outcome.arrival:
                    solved += 1
                if after <= max(bound, before / 5):
                    met += 1
                rows.append([before, after, outcome.arrival or 15, spent])
        before, after, arrival, spent = np.median(rows, axis=0)
        print(
            f"{name}: of {len(rows)} motions, {solved} arrive and {met} cut the measure enough. "
            f"Medians: {before:.3f} to {after:.3f}, arrival after {arrival:.1f} s, {spent:.1f} s of computing.",
            flush=True,
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
