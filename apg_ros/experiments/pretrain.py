"""Learns the arm's model, and trains a reach policy in it from nothing."""

from contextlib import closing
from pathlib import Path

import numpy as np

from apg_ros.arm.robot import TICK, Robot
from apg_ros.backends.interface import SimulatedArm
from apg_ros.backends.simulators import open_simulator
from apg_ros.dynamics.model import ArmModel, response_of
from apg_ros.experiments.free_reach import SIZE, START_RANGE, FreeReach, random_reaches
from apg_ros.files.output import output_folder
from apg_ros.files.scene import Scene
from apg_ros.learning.apg import Learner
from apg_ros.learning.network import Network
from apg_ros.policy.policy import Policy
from apg_ros.reach.assessment import assess
from apg_ros.reach.situation import situation_of
from apg_ros.runtime.lockstep import policy_alone
from apg_ros.settings import Settings, SimSettings

UPDATES = 4000
ARMS = 64  # imagined in each update
HORIZON = 12  # steps in a rollout
WIDTH = 96  # of the networks' hidden layers
DISCOUNT = 0.96
ACTOR_RATE = 0.002
CRITIC_RATE = 0.004
NOISE = 0.02  # rad/s
RESTARTS = 0.3  # share of the imagined arms that begin a new reach after each update
IDENTIFYING_TICKS = 400  # of real motion, which the model learns from
PATIENCE = 8.0  # s for a reach on the arm


def pretrain(robot: Robot, folder: Path, seed: int, updates: int = UPDATES) -> Path:
    """Returns the policy file, which it writes into ``folder``."""
    from apg_ros.experiments.export import export  # needs the 'experiments' extra, which --help must not

    random = np.random.default_rng(seed)
    with output_folder(folder, ["reach.onnx", "reach.yaml"]) as output:
        with closing(open_simulator("mujoco", (), SimSettings())) as arm:
            problem = FreeReach(robot, _identify(robot, arm, random))
        actor = _train(problem, updates, random)
        output.clear()  # an earlier policy is never deleted, since adapters may rest on it
        return export(robot, actor, folder)


def count_reached(policy: Policy, goals: int, random: np.random.Generator) -> int:
    """How many random reaches the policy alone completes, touching nothing, on the arm as it was measured."""
    with closing(open_simulator("mujoco", (), SimSettings())) as arm:
        outcomes = []
        for start, goal in zip(*random_reaches(policy.robot, goals, random), strict=True):
            situation = situation_of(Scene(start, goal), policy, Settings())
            outcomes.append(assess(situation, policy_alone(arm, situation, start, PATIENCE)))
    return len([outcome for outcome in outcomes if outcome.solved])


def _identify(robot: Robot, arm: SimulatedArm, random: np.random.Generator) -> np.ndarray:
    """The response that the Koopman model learns while each joint sways within its acceleration limit."""
    model = ArmModel(robot)
    pace = random.uniform(2, 5, robot.joint_count)  # rad/s
    sway = 0.7 * np.minimum(robot.acceleration_limit, 1) / pace
    arm.reset(np.zeros(robot.joint_count))
    for tick in range(IDENTIFYING_TICKS):
        reading = arm.read()
        command = sway * np.sin(pace * tick * TICK)
        model.observe(reading.position, reading.velocity, command, Settings().koopman)
        arm.command(command)
        arm.advance(TICK)
    return response_of(model.fit)


def _train(problem: FreeReach, updates: int, random: np.random.Generator) -> Network:
    def fresh() -> np.ndarray:
        poses, goals = random_reaches(problem.robot, ARMS, random)
        return problem.states(np.hstack([poses, np.zeros_like(poses)]), goals)[0]

    # The actor's inputs: the pose, the velocities, the goal, its bearing, and the command of a policy that is zero.
    joints = problem.robot.joint_count
    centre = np.concatenate([START_RANGE.mean(axis=0), np.zeros(joints), [0.3, 0, 0.3], np.zeros(3), np.zeros(joints)])
    scale = np.repeat([1.0, 0.5, 0.3, 0.4, 1.0], [joints, joints, 3, 3, joints])
    actor = Network.zero(centre, scale, joints, random, WIDTH)
    critic = Network.zero(centre[:SIZE], scale[:SIZE], 1, random, WIDTH)
    learner = Learner(problem, actor, critic, DISCOUNT, 0.0)
    states = fresh()
    costs = []
    for update in range(1, updates + 1):
        window = learner.rollout(states, random.normal(0, NOISE, (HORIZON, ARMS, joints)))
        share = min(update / 20, 1.01 - update / updates)
        costs.append(learner.update(window, share * ACTOR_RATE, share * CRITIC_RATE)[0])
        states = np.where(random.random((ARMS, 1)) < RESTARTS, fresh(), window.states[-1])
        if update % 500 == 0:
            print(f"after {update} of {updates} updates, a step costs {np.mean(costs[-500:]):.3f}", flush=True)
    return actor
