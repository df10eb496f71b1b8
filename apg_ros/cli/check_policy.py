"""``apg check-policy``: tries a policy in the simulator, before it goes near an arm."""

import argparse
import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np

from apg_ros.arm.kinematics import tool_position
from apg_ros.arm.robot import RATE, TICK, Robot
from apg_ros.backends.simulators import open_simulator
from apg_ros.errors import InputError
from apg_ros.files.motion import Motion
from apg_ros.files.options import seed_number, whole_number
from apg_ros.files.parameters import LIVE_ONLY, configure
from apg_ros.files.scene import Scene, load_scene
from apg_ros.policy.policy import Policy
from apg_ros.policy_tools.diagnosis import PATIENCE, likely_cause
from apg_ros.reach.assessment import assess
from apg_ros.reach.refusal import CREEPING
from apg_ros.reach.sampling import draw_reach
from apg_ros.reach.situation import Situation, situation_of
from apg_ros.runtime.lockstep import policy_alone

WANTED = 0.8  # share of the reaches that must arrive
TIME_SHARE = 0.5  # of a control tick, which the policy may take
SLOWEST = 0.25  # s that it may take in a process of its own
UNUSED = (*LIVE_ONLY, "cost.", "learner.", "koopman.")  # nothing is learned here


def main(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser("apg check-policy", description="Try a policy alone, with nothing in its way.")
    parser.add_argument("policy", type=Path, metavar="POLICY.yaml")
    reaches = parser.add_mutually_exclusive_group()
    reaches.add_argument("--goals", type=whole_number(1, 1000), default=10, metavar="N", help="random reaches; 10")
    reaches.add_argument("--scene", type=Path, metavar="SCENE.yaml", help="take the starts and the goal from a scene")
    parser.add_argument("--seed", type=seed_number, default=0, metavar="N", help="of the random reaches")
    parser.add_argument("--set", action="append", default=[], metavar="NAME=VALUE", help="set a parameter")
    options = parser.parse_args(arguments)
    policy = Policy(options.policy)
    configuration = configure(options.set, unused=UNUSED)
    if policy.format == "trajectory" or (policy.repeats and not options.scene):
        advice = "give a --scene with its goal and duration" if policy.repeats else "try its node in the simulation"
        raise InputError(f"{options.policy}: this policy makes no reach to be checked; {advice}")
    if options.scene:
        scene = load_scene(options.scene, cell=configuration.settings.cell, robot=policy.robot)
        scenes = [replace(scene, start=start, obstacles=()) for start in (scene.start, *scene.trials)]
    else:
        random = np.random.default_rng(options.seed)
        scenes = [Scene(*draw_reach(policy.robot, random)) for _ in range(options.goals)]
    tries = [(situation_of(scene, policy, configuration.settings), scene.start) for scene in scenes]

    stand_in = f"; what is tried here is the stand-in for '{policy.topic}'" if policy.topic else ""
    print(f"model: {policy.format}, at {policy.rate:g} Hz{stand_in}")
    print(f"widths: agree; it takes {', '.join(policy.observation)}, and gives {policy.action}")
    quick = _check_time(*tries[0])
    with closing(open_simulator("mujoco", (), configuration.sim, configuration.settings.cell)) as arm:
        motions = [policy_alone(arm, situation, start, PATIENCE) for situation, start in tries]
    _describe_output(policy.robot, motions)
    if policy.repeats:
        moves = _describe_figure(tries[0][0], motions[0])
        print("passed" if moves and quick else "FAILED")
        return 0 if moves and quick else 1
    outcomes = [assess(situation, motion) for (situation, _), motion in zip(tries, motions, strict=True)]
    arrivals = [outcome.arrival for outcome in outcomes if outcome.arrival is not None]
    after = f", after a median {np.median(arrivals):.1f} s" if arrivals else ""
    print(
        f"reaching: {len(arrivals)} of {len(tries)} goals{after}; "
        f"it ends a median {100 * np.median([outcome.distance for outcome in outcomes]):.1f} cm away"
    )
    if contacts := [outcome.contacts[0] for outcome in outcomes if outcome.contacts]:
        print(f"contact: in {len(contacts)} of the reaches, first between {contacts[0]}; the guard would prevent it")
    if arrives := len(arrivals) >= WANTED * len(tries):
        print("joint order: fits, since it reaches")
    else:
        missed = [index for index, outcome in enumerate(outcomes) if outcome.arrival is None]
        print(f"likely cause: {likely_cause([tries[index] for index in missed], [motions[index] for index in missed])}")
    print("passed" if arrives and quick else "FAILED")
    return 0 if arrives and quick else 1


def _check_time(situation: Situation, start: np.ndarray) -> bool:
    policy = situation.policy
    rest = np.zeros((1, len(start)))
    times = []
    for _ in range(21):
        began = time.perf_counter()
        policy.step(start[None], rest, situation.goal, policy.memory_after(rest, start[None]))
        times.append(time.perf_counter() - began)
    median = float(np.median(times))
    allowed = TIME_SHARE * TICK / (np.ceil(policy.rate / RATE) if policy.has_memory else 1)
    allowed = SLOWEST if policy.slow else allowed
    quick = median < allowed
    verdict = "" if quick else f": TOO SLOW, as the control loop leaves {1000 * allowed:.1f} ms"
    note = "" if policy.batched else "; it takes one state at a time, which makes learning slower"
    if policy.slow:
        note = (
            f"; it is called in a process of its own, at up to {min(RATE / np.ceil(median / TICK), policy.rate):.0f} Hz"
        )
    print(f"time: {1000 * median:.2f} ms a call{verdict}{note}")
    return quick


def _describe_figure(situation: Situation, motion: Motion) -> bool:
    """Returns whether a repeating policy is still moving in the second half of ``motion``."""
    tools = tool_position(situation.world, np.array(motion.poses[len(motion.poses) // 2 :]))[0]
    speed = np.linalg.norm(np.diff(tools, axis=0), axis=1).mean() / TICK
    farthest = np.linalg.norm(tools - situation.task.position, axis=1).max()
    print(f"figure: the tool moves at {100 * speed:.1f} cm/s, up to {100 * farthest:.1f} cm from the goal")
    return bool(speed > CREEPING)


def _describe_output(robot: Robot, motions: list[Motion]) -> None:
    commands = np.concatenate([motion.commands for motion in motions])
    over = (np.abs(commands) > 1.01 * robot.speed_limit).any(axis=1).mean()
    print(
        f"output: up to {np.abs(commands).max(axis=0).round(2).tolist()} rad/s; "
        f"over a speed limit in {over:.0%} of the ticks"
    )
