"""The experiment on the arm: a policy that APG trained learns to reach into the sample shelf."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

import numpy as np

from apg_ros.arm.robot import Robot, gen3_lite
from apg_ros.backends.simulators import open_simulator
from apg_ros.experiments.algorithm_one import AlgorithmOne, Tuning
from apg_ros.experiments.assignment import Assignment
from apg_ros.experiments.curve import Score
from apg_ros.experiments.on_arm import Practice
from apg_ros.experiments.plan import Plan, Printed
from apg_ros.files.motion import Motion
from apg_ros.files.scene import load_scene
from apg_ros.policy.policy import Policy
from apg_ros.reach.assessment import assess
from apg_ros.reach.nominal import NominalController
from apg_ros.reach.situation import Situation, situation_of
from apg_ros.resources import SAMPLE_SCENE, resource
from apg_ros.runtime.controller import Controller
from apg_ros.runtime.lockstep import follow, policy_alone, reach, train_at_start, without_learning
from apg_ros.runtime.stepped import SteppedLoop
from apg_ros.settings import Settings, SimSettings

UNLIMITED = 50.0  # rad/s²: full speed within a tick
Tester = Callable[[np.ndarray], Motion]  # one motion from a start, with what has been learned and no guard


def run_arm(plan: Plan, robot: Robot, policy_file: Path, ideal: bool) -> None:
    """An ``ideal`` arm has no delay and no acceleration limit, as the paper's simulation seems to have had none."""
    scene = load_scene(resource(SAMPLE_SCENE), robot=robot)
    run = plan.run
    policy = Policy(policy_file, robot=robot)
    simulation = SimSettings(delay=0.0) if ideal else SimSettings()
    with _accelerations(ideal), closing(open_simulator("mujoco", scene.obstacles, simulation)) as arm:
        situation = situation_of(scene, policy, Settings())
        assignment = Assignment(arm, situation, scene.start, scene.start_spread, run.seed, plan.episodes)

        def score(tester: Tester) -> tuple[Score, int]:
            outcomes = [assess(situation, tester(start)) for start in scene.trials]
            distance = np.mean([outcome.distance for outcome in outcomes])
            overlap = np.mean([max(0.0, -outcome.gaps.min()) for outcome in outcomes])
            solved = all(outcome.solved for outcome in outcomes)
            return Score(float(distance), float(overlap), solved), sum(len(one.times) for one in assignment.episodes)

        run.add(*score(partial(policy_alone, arm, situation)))
        testers = _replay(assignment, plan.printed) if plan.printed else _in_the_model(assignment)
        plan.follow(lambda: score(next(testers)))


def _in_the_model(assignment: Assignment) -> Iterator[Tester]:
    """The rounds of ``apg adapt``, with no end: learn what is missing in the model, then reach once on the arm."""
    arm = assignment.arm
    situation = assignment.situation
    start = assignment.start
    loop = SteppedLoop(situation.policy, situation.settings, seed=assignment.seed)
    while True:
        train_at_start(arm, loop, situation, start, assignment.spread)
        follow(arm, loop, assignment.episodes.append)
        yield partial(reach, arm, _unguarded(loop), situation)


def _replay(assignment: Assignment, printed: Printed) -> Iterator[Tester]:
    learner = AlgorithmOne(assignment, Tuning(printed.replay, noise=printed.noise))
    practice = Practice(assignment, learner)
    while True:
        practice.explore()
        nominal = NominalController(learner.snapshot().actor)
        yield partial(reach, assignment.arm, _unguarded(practice.loop), assignment.situation, nominal=nominal)


def _unguarded(learner: SteppedLoop) -> SteppedLoop:
    """A loop to test what ``learner`` has learned: under the guard, any policy at all avoids the obstacles."""
    loop = SteppedLoop(learner.policy, without_learning(learner.settings), learner.library.detours, learner.fit)
    loop.controller = _Unguarded(learner.policy.robot, loop.controller.monitor.response)
    return loop


class _Unguarded(Controller):
    """For simulators only."""

    def guarded(self, situation: Situation, desired: np.ndarray) -> np.ndarray:
        return desired


@contextmanager
def _accelerations(unlimited: bool) -> Iterator[None]:
    """Lifts the limits in the one description of the robot, which the simulator, the model and the guard all read."""
    limits = gen3_lite().acceleration_limit
    measured = limits.copy()
    limits[:] = UNLIMITED if unlimited else measured
    try:
        yield
    finally:
        limits[:] = measured
