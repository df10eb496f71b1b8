"""``apg pretrain``: learn the arm's model, train a reach policy in it from nothing, and try that on the arm."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import numpy as np

from apg_ros.arm.robot import TICK, gen3_lite
from apg_ros.backends.interface import SimulatedArm
from apg_ros.backends.simulators import open_simulator
from apg_ros.dynamics.model import ArmModel, response_of
from apg_ros.experiments.free_reach import SIZE, START_RANGE, FreeReach, random_reaches
from apg_ros.experiments.options import command_parser, count, needing_extra
from apg_ros.files.output import output_folder
from apg_ros.files.scene import Scene
from apg_ros.learning.apg import Learner
from apg_ros.learning.network import Network
from apg_ros.policy.policy import Policy
from apg_ros.reach.outcome import assess
from apg_ros.reach.situation import situation_of
from apg_ros.runtime.lockstep import policy_alone
from apg_ros.settings import Settings, SimSettings

UPDATES, ARMS, HORIZON, WIDTH = 4000, 64, 12, 96
DISCOUNT, ACTOR_RATE, CRITIC_RATE, NOISE = 0.96, 0.002, 0.004, 0.02
RESTARTS = 0.3  # share of the imagined arms that begin a new reach after each update
IDENTIFYING_TICKS = 400  # of real motion, which the model learns from
PATIENCE = 8.0  # s for a reach on the arm
WANTED = 0.95  # share of the goals


def main(arguments: Sequence[str]) -> int:
    parser = command_parser("pretrain", "Train a Gen3 Lite reach policy with APG, and export it with its policy file.")
    parser.add_argument("--updates", type=count, default=UPDATES, metavar="N", help="default: %(default)s")
    parser.add_argument("--goals", type=count, default=100, metavar="N", help="to test on; default: %(default)s")
    options = parser.parse_args(arguments)
    file = pretrain(options.out, options.seed, options.updates)
    reached = count_reached(Policy(file), options.goals, np.random.default_rng([options.seed, 1]))
    print(f"reaches {reached} of {options.goals} random goals on the simulated arm\npolicy: {file}")
    return 0 if reached >= WANTED * options.goals else 1


def pretrain(folder: Path, seed: int, updates: int = UPDATES) -> Path:
    """Returns the policy file, which it writes into ``folder``."""
    with needing_extra():
        from apg_ros.experiments.export import export
    random = np.random.default_rng(seed)
    with output_folder(folder, ["reach.onnx", "reach.yaml"]) as output:
        with closing(open_simulator("mujoco", (), SimSettings())) as arm:
            task = FreeReach(_identify(arm, random))
        actor = _train(task, updates, random)
        output.clear()  # an earlier policy is never deleted, since adapters may rest on it
        return export(actor, folder)


def count_reached(policy: Policy, goals: int, random: np.random.Generator) -> int:
    """How many random reaches the policy alone completes, touching nothing, on the arm as it was measured."""
    with closing(open_simulator("mujoco", (), SimSettings())) as arm:
        reached = 0
        for start, goal in zip(*random_reaches(goals, random), strict=True):
            situation = situation_of(Scene(start, goal), policy, Settings())
            reached += assess(situation, policy_alone(arm, situation, start, PATIENCE)).solved
    return reached


def _identify(arm: SimulatedArm, random: np.random.Generator) -> np.ndarray:
    """The response that the Koopman model learns while each joint sways within its acceleration limit."""
    model, pace = ArmModel(gen3_lite()), random.uniform(2, 5, gen3_lite().joint_count)  # rad/s
    sway = 0.7 * np.minimum(gen3_lite().acceleration_limit, 1) / pace
    arm.reset(np.zeros(gen3_lite().joint_count))
    for tick in range(IDENTIFYING_TICKS):
        reading, command = arm.read(), sway * np.sin(pace * tick * TICK)
        model.observe(reading.position, reading.velocity, command, Settings().koopman)
        arm.command(command)
        arm.advance(TICK)
    return response_of(model.fit)


def _train(task: FreeReach, updates: int, random: np.random.Generator) -> Network:
    def fresh() -> np.ndarray:
        poses, goals = random_reaches(ARMS, random)
        return task.states(np.hstack([poses, 0 * poses]), goals)[0]

    centre = np.r_[
        START_RANGE.mean(axis=0), np.zeros(gen3_lite().joint_count), 0.3, 0, 0.3, np.zeros(3 + gen3_lite().joint_count)
    ]
    scale = np.repeat(
        [1.0, 0.5, 0.3, 0.4, 1.0], [gen3_lite().joint_count, gen3_lite().joint_count, 3, 3, gen3_lite().joint_count]
    )
    actor = Network.zero(centre, scale, gen3_lite().joint_count, random, WIDTH)
    learner = Learner(task, actor, Network.zero(centre[:SIZE], scale[:SIZE], 1, random, WIDTH), DISCOUNT, 0.0)
    states, costs = fresh(), []
    for update in range(1, updates + 1):
        window = learner.rollout(states, random.normal(0, NOISE, (HORIZON, ARMS, gen3_lite().joint_count)))
        share = min(update / 20, 1.01 - update / updates)
        costs.append(learner.update(window, share * ACTOR_RATE, share * CRITIC_RATE)[0])
        states = np.where(random.random((ARMS, 1)) < RESTARTS, fresh(), window.states[-1])
        if update % 500 == 0:
            print(f"after {update} of {updates} updates, a step costs {np.mean(costs[-500:]):.3f}", flush=True)
    return actor
