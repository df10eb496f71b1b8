"""The methods that the benchmark compares. Each learns an assignment, if it learns at all, and returns a driver."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from apg_ros.adaptation.detours import Detour, Detours
from apg_ros.backends.interface import SimulatedArm
from apg_ros.bench.new_goal import reach_afresh
from apg_ros.bench.timing import TimedLoop, TimedPolicy, ZeroPolicy
from apg_ros.dynamics.model import nominal_fit
from apg_ros.errors import InputError
from apg_ros.experiments import algorithm_one
from apg_ros.experiments.assignment import Assignment, Computing, Driver
from apg_ros.experiments.on_arm import Practice, ResidualController
from apg_ros.files.motion import Motion
from apg_ros.learning.fit import Fit
from apg_ros.reach.forecast import LONGEST_REACH
from apg_ros.reach.situation import Situation
from apg_ros.reach.warm_up import warm_up
from apg_ros.runtime.lockstep import adapt, policy_alone, reach

FREE = "free"  # the yardstick for the time to arrive


@dataclass(frozen=True)
class Method:
    description: str
    learn: Callable[[Assignment], Driver]
    changes: Mapping[str, Any] = field(default_factory=dict)  # parameters, on top of the run's own
    policy: type[TimedPolicy] = TimedPolicy
    learns: bool = True
    claims_original: bool = False  # whether the original task is measured, which takes as long as the trials
    does_skills: bool = False  # whether it can be run with a repeating policy
    needs: tuple[str, ...] = ()  # modules of the optional extra


def load(name: str) -> Method:
    """The method, with all that it needs imported and compiled: its start-up."""
    for module in METHODS[name].needs:
        try:
            import_module(module)
        except ImportError as error:
            raise InputError(
                f"--methods: '{name}' needs the optional rivals ({error}); install apg_ros[bench], or leave it out"
            ) from None
    import_module("apg_ros.backends.mujoco_arm")
    warm_up()
    return METHODS[name]


def _product(assignment: Assignment, detours: Detours, fit: Fit) -> Driver:
    """Drives as ``apg run`` does."""
    loop = TimedLoop(assignment.situation, detours, fit, assignment.ticks)
    return lambda arm, situation, start: reach(arm, loop, situation, start)


def _unguarded(assignment: Assignment) -> Driver:
    return policy_alone


def _guard(assignment: Assignment) -> Driver:
    return _product(assignment, (), nominal_fit(assignment.situation.robot))


def _ours(assignment: Assignment) -> Driver:
    arm = assignment.arm
    situation = assignment.situation
    record = assignment.episodes.append
    learned = adapt(arm, situation, assignment.start, assignment.spread, assignment.seed, record=record)
    return _product(assignment, learned.detours, learned.fit)


def _algorithm_one(assignment: Assignment) -> Driver:
    practice = Practice(assignment, algorithm_one.AlgorithmOne(assignment, algorithm_one.Tuning()))
    detour = Detour(assignment.situation.goal.position, practice.until_passed().actor, LONGEST_REACH)
    return _product(assignment, (detour,), practice.loop.fit)


def _sac(assignment: Assignment) -> Driver:
    from apg_ros.bench.sac import ResidualSac, SkillSac, SkillTuning, Tuning

    endless = assignment.situation.task.endless
    learner = SkillSac(assignment, SkillTuning()) if endless else ResidualSac(assignment, Tuning())
    practice = Practice(assignment, learner)
    residual = practice.until_passed()
    loop = TimedLoop(assignment.situation, (), practice.loop.fit, assignment.ticks)

    def drive(arm: SimulatedArm, situation: Situation, start: np.ndarray) -> Motion:
        return reach(arm, loop, situation, start, nominal=ResidualController(residual, learner.repeat))

    return drive


def _mink(assignment: Assignment) -> Driver:
    from apg_ros.bench.mink_ik import Tuning, reach_by_mink

    return partial(reach_by_mink, Tuning(), assignment.ticks)


def _new_goal(assignment: Assignment) -> Driver:
    return partial(reach_afresh, assignment)


def _planner(assignment: Assignment) -> Driver:
    from apg_ros.bench.planner import Planner, Tuning

    planner = Planner(assignment.situation, Tuning(), assignment.seed)

    def drive(arm: SimulatedArm, situation: Situation, start: np.ndarray) -> Motion:
        motion, spent = planner.reach(start)
        assignment.computing.append(Computing(spent, spent))
        return motion

    return drive


METHODS = {
    FREE: Method("the policy alone, with the obstacles taken away", _unguarded, learns=False),
    "policy": Method("the policy alone", _unguarded, learns=False),
    "guard": Method("the policy under the guard", _guard, learns=False, claims_original=True, does_skills=True),
    "ours": Method("what 'apg adapt' and 'apg run' do", _ours, claims_original=True, does_skills=True),
    "new-goal": Method("ours, with nothing learned before each trial", _new_goal, learns=False),
    "frozen": Method("ours, with the model frozen at its prior", _ours, {"koopman.learn": False}),
    "zeros": Method("ours, with the policy replaced by zeros", _ours, policy=ZeroPolicy, does_skills=True),
    "no-routes": Method("ours, with no route search", _ours, {"learner.routes": 0}),
    "no-updates": Method(
        "ours, with no APG updates: the imitated route alone", _ours, {"learner.actor_rate": 0}, does_skills=True
    ),
    "no-critic": Method("ours, with the critic frozen at zero", _ours, {"learner.critic_rate": 0}, does_skills=True),
    "linear": Method("ours, with no lifting in the model", _ours, {"koopman.lifted": False}),
    "algorithm-1": Method("ours, learning by the paper's Algorithm 1", _algorithm_one),
    "sac": Method(
        "residual SAC under the guard",
        _sac,
        claims_original=True,
        does_skills=True,
        needs=("apg_ros.bench.sac", "torch._dynamo"),  # torch loads the second with its first optimiser
    ),
    "mink": Method("mink in place of the policy", _mink, learns=False, needs=("apg_ros.bench.mink_ik", "daqp")),
    "planner": Method("roboplan in place of the policy", _planner, learns=False, needs=("apg_ros.bench.planner",)),
}
