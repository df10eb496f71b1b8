"""``apg fit-policy``: asks a ROS node what it would do in imagined states, and fits its stand-in."""

import argparse
import os
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import yaml

from apg_ros.arm.kinematics import POSITION, SPEED
from apg_ros.arm.robot import RATE, gen3_lite
from apg_ros.arm.twist import joint_velocities, tool_motion
from apg_ros.arm.world import build_world
from apg_ros.bench.scenes import draw_reach
from apg_ros.dynamics.model import nominal_fit, response_of
from apg_ros.dynamics.response import VELOCITY, Q, advance, at_rest
from apg_ros.errors import ApgError, InputError
from apg_ros.files.atomic import write_atomically
from apg_ros.files.options import seed_number, whole_number
from apg_ros.files.output import output_folder
from apg_ros.policy.policy_file import TOPIC_NAME
from apg_ros.policy.stand_in import OBSERVATION, StandIn

ROUNDS = 3
STATES_A_REACH, DURATION = 6, 6.0  # and s
STRAY = 0.25  # rad and rad/s: some states lie off the policy's own path, as a detour's do
REPEATED, SAME = 12, 0.02  # states that are asked about twice, and rad/s by which the answers may differ
POOR = 0.25  # error, as a share of the answers' size, above which the stand-in is no good

Answers = Callable[[np.ndarray], np.ndarray]  # rows of joint velocities, for rows of OBSERVATION


def main(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(
        "apg fit-policy",
        description="Start a policy's node in a ROS domain of its own, and fit a network to what it publishes.",
    )
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="folder for the policy file")
    parser.add_argument("--topic", default="policy/commands", help="where it publishes; default: %(default)s")
    parser.add_argument("--samples", type=whole_number(300, 100_000), default=4500, metavar="N", help="default: 4500")
    parser.add_argument("--seed", type=seed_number, default=0, metavar="N")
    parser.add_argument("command", nargs="+", metavar="COMMAND", help="after --, what starts the node")
    options = parser.parse_args(arguments)
    if not TOPIC_NAME.fullmatch(options.topic):
        raise InputError(f"--topic must be the name of a ROS topic, not '{options.topic}'")
    file, model = options.out / "policy.yaml", options.out / "stand_in.safetensors"
    _refuse_existing(file, model)
    from apg_ros.ros.policy_query import query_policy  # so that --help needs no ROS

    with output_folder(options.out):
        with query_policy(options.command, options.topic) as ask:
            stand_in, error_share = fit_stand_in(ask, options.samples, np.random.default_rng(options.seed))
        if error_share > POOR:
            raise ApgError("the stand-in is too unlike the node to plan with; try more --samples")
        _refuse_existing(file, model)  # minutes have passed
        stand_in.save(model)
        keys = {"format": "topic", "topic": options.topic, "model": model.name, "observation": OBSERVATION}
        write_atomically(file, yaml.safe_dump(keys | {"action": "joint_velocity"}, sort_keys=False).encode())
    print(f"wrote {file}; now run: apg check-policy {file}")
    return 0


def _refuse_existing(*files: Path) -> None:
    for file in filter(os.path.lexists, files):
        raise InputError(f"--out: '{file}' already exists, and adapters may rest on it; choose another folder")


def fit_stand_in(ask: Answers, samples: int, random: np.random.Generator) -> tuple[StandIn, float]:
    """The stand-in, and its error on fresh states as a share of the answers' size.

    Each round asks about the states that the last round's stand-in leads to, so that its errors get corrected.
    """
    driver: Answers = _straight_for_the_goal
    asked, answers = np.empty((0, 2 * gen3_lite().joint_count + 3)), np.empty((0, gen3_lite().joint_count))
    for _ in range(ROUNDS):
        states = _visit(driver, samples // ROUNDS, random)
        asked, answers = np.vstack([asked, states]), np.vstack([answers, ask(states)])
        if np.abs(ask(asked[:REPEATED]) - answers[:REPEATED]).max() > SAME:
            raise InputError("the node answers the same state and goal differently each time, so it cannot be fitted")
        driver = stand_in = StandIn.fitted(gen3_lite(), asked, answers, random)
        print(f"fitted to {len(asked)} answers", flush=True)
    states = _visit(stand_in, samples // 15, random)
    fresh = ask(states)
    error, size = (np.sqrt(np.square(values).mean()) for values in (stand_in(states) - fresh, fresh))
    if not size:
        raise InputError("the node only ever asks for zeros; check that it hears 'joint_states' and 'goal'")
    print(f"on {len(states)} fresh states it is off by {error:.3f} rad/s (RMS), where the node asks for {size:.3f}")
    return stand_in, error / size


def _straight_for_the_goal(observations: np.ndarray) -> np.ndarray:
    poses = observations[:, : gen3_lite().joint_count]
    return joint_velocities(gen3_lite(), poses, observations[:, -3:] - tool_motion(poses)[0])


def _visit(driver: Answers, count: int, random: np.random.Generator) -> np.ndarray:
    """Rows of ``OBSERVATION``, from reaches that ``driver`` makes in the model."""
    reaches = [draw_reach(random) for _ in range(count // STATES_A_REACH)]
    starts, goals = map(np.array, zip(*reaches, strict=True))
    response, limits, states, seen = (
        response_of(nominal_fit(gen3_lite())),
        build_world(gen3_lite()).limits,
        at_rest(starts),
        [],
    )
    for _ in range(round(DURATION * RATE)):
        seen.append(np.hstack([states[:, Q], states[:, VELOCITY], goals]))
        advance(response, limits, states, driver(seen[-1]).astype(float).clip(-limits[SPEED], limits[SPEED]))
    arms = np.arange(len(starts)).repeat(STATES_A_REACH)
    picked = np.array(seen)[(len(seen) * random.random(len(arms)) ** 2).astype(int), arms]  # most happens early on
    picked[:, : 2 * gen3_lite().joint_count] += (
        STRAY * random.random((len(arms), 1)) ** 2 * random.normal(size=(len(arms), 2 * gen3_lite().joint_count))
    )
    picked[:, : gen3_lite().joint_count] = picked[:, : gen3_lite().joint_count].clip(
        -limits[POSITION], limits[POSITION]
    )
    return picked
