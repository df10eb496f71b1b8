"""Setting off at once, and learning on the way."""

import subprocess
import sys
from concurrent.futures import Future

import numpy as np
import pytest
from plant import TICK, Plant
from support import POLICY, ROOT, SCENE

from apg_ros.adaptation.first_way import improve, set_off, swap_if_better
from apg_ros.adaptation.path_search import PathSearch
from apg_ros.arm.obstacle import Obstacle
from apg_ros.arm.speed_profile import least_times
from apg_ros.backends.mujoco_arm import MujocoArm
from apg_ros.dynamics.model import nominal_fit, response_of
from apg_ros.dynamics.response import at_rest
from apg_ros.files.scene import load_scene
from apg_ros.learning.network import Network
from apg_ros.reach.assessment import assess
from apg_ros.reach.situation import Situation, situation_of
from apg_ros.runtime.lockstep import reach
from apg_ros.runtime.stepped import SteppedLoop
from apg_ros.settings import Settings, SimSettings
from apg_ros.tasks.task import PointTask, joint_task

SHELF = load_scene(SCENE)
TRAVEL = np.array([1.2, 0.2, -0.7, -0.5, 0.9, 1.0])


@pytest.fixture
def response(policy):
    return response_of(nominal_fit(policy.robot))


def test_the_first_step_sets_off_and_apg_then_learns_on_the_way(policy):
    situation = situation_of(SHELF, policy, Settings())
    loop = SteppedLoop(policy, situation.settings)
    motion = reach(MujocoArm(SHELF.obstacles, SimSettings()), loop, situation, SHELF.start)
    assert motion.commands[0].any()
    assert assess(situation, motion).solved
    assert loop.training.curve and any(isinstance(each.actor, Network) for each in loop.library.detours)


def test_a_policy_whose_way_is_clear_is_left_alone(policy, response):
    situation = Situation(policy, PointTask(SHELF.goal), (), Settings())
    choice = set_off(situation, response, (), at_rest(SHELF.start[None]), np.random.default_rng(0))
    assert choice.arrives and choice.place is None and choice.found is None


def test_only_what_tests_better_takes_over(policy, response):
    situation = Situation(policy, joint_task(policy.robot, SHELF.start + TRAVEL), (), Settings())
    state, random = at_rest(SHELF.start[None]), np.random.default_rng(0)
    first = set_off(situation, response, (), state, random).found
    (best,) = improve(situation, response, state, first.actor, random, lambda training: True).detours
    slow = type(first)(first.goal, type(first.actor)(first.actor.poses, first.actor.speeds / 2), first.duration)
    assert swap_if_better(situation, response, (slow, best), state, slow).place == 1
    assert swap_if_better(situation, response, (best, slow), state, best).place == 0


def test_in_free_space_a_path_is_nearly_as_quick_as_the_limits_allow(policy, response):
    situation = Situation(policy, joint_task(policy.robot, SHELF.start + TRAVEL), (), Settings())
    way = PathSearch(situation, response, at_rest(SHELF.start[None]), np.random.default_rng(0)).best()
    least = least_times(situation.world.limits, TRAVEL[None])[0]
    assert 0.95 * least < way.arrival < 1.25 * least


def test_a_new_goal_is_taken_up_without_a_stop(policy):
    loop, arm = SteppedLoop(policy, Settings()), Plant()
    arm.reset(SHELF.start)
    loop.inputs.set_obstacles((), 0.0)
    loop.inputs.set_trouble("obstacles", "")
    speeds = []
    for tick in range(300):
        if tick in (0, 40):
            end = SHELF.start + np.array([1.0 + tick / 40, 0.1, 0.1, tick / 40, 0, 0])
            loop.set_goal(joint_task(policy.robot, end))
        arm.command(loop.step((arm.position, arm.velocity)))
        arm.advance(TICK)
        speeds.append(arm.velocity[0])
    assert loop.status == "arrived" and arm.position == pytest.approx(end, abs=0.01)
    assert min(speeds[40:70]) > 0.4


def test_neither_the_loop_nor_a_built_in_task_loads_torch(tmp_path):
    words = ["adapt", str(SCENE), "--policy", str(POLICY), "--out", str(tmp_path), "--set", "task.smooth=0.1"]
    code = f"import sys; sys.modules['torch'] = None; from apg_ros.cli.main import main; sys.exit(main({words}))"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_point_inside_something_thin_is_refused_though_the_fingers_would_fit_round_it(policy, response):
    pole = Obstacle("pole", "cylinder", SHELF.goal, np.array([0.02, 0.02, 0.05]))
    situation = Situation(policy, PointTask(SHELF.goal), (pole,), Settings())
    choice = set_off(situation, response, (), at_rest(SHELF.start[None]), np.random.default_rng(0))
    assert not choice.arrives and "is inside 'pole'" in choice.screening.refusal


def test_no_kernel_is_left_to_compile_or_load_once_an_adapter_is_made():
    code = f"""
import runpy, sys, numba
from apg_ros import Adapter
def compiled():
    kernels = [each for module in list(sys.modules.values()) if module and module.__name__.startswith("apg_ros")
               for each in vars(module).values() if isinstance(each, numba.core.dispatcher.Dispatcher)]
    return {{(kernel.__name__, signature) for kernel in kernels for signature in kernel.signatures}}
Adapter("{POLICY}", blocking=True)
before = compiled()
sys.path.append("{ROOT}/examples")
for example in "own_loop", "pick_and_place":
    runpy.run_path(f"{ROOT}/examples/{{example}}.py", run_name="__main__")
assert before and compiled() == before, compiled() - before
"""
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("learning", [0.5, 1.5, 2.2])
def test_a_slow_learner_costs_only_the_wait_for_the_first_way(policy, learning):
    situation = Situation(policy, PointTask(SHELF.goal), SHELF.obstacles, Settings())

    def arrival(learning, forecasting):
        loop = SteppedLoop(policy, Settings())

        def submit(job, *arguments):
            answer, due = Future(), loop.clock() + (learning if job is improve else forecasting)
            answer.set_result(job(*arguments))
            answer.done = lambda: loop.clock() >= due
            return answer

        loop.executor.submit = submit
        return assess(situation, reach(MujocoArm(SHELF.obstacles, SimSettings()), loop, situation, SHELF.start)).arrival

    assert arrival(learning, 0.6) < arrival(np.inf, 0) + 0.6 + 0.1
