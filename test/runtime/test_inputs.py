"""What the loop makes of its inputs as time passes, on a clock that the test sets."""

from dataclasses import replace

import numpy as np
import pytest
from plant import Plant, dithered_ramps

from apg_ros.arm.robot import gen3_lite
from apg_ros.dynamics.model import nominal_fit
from apg_ros.runtime.executors import InlineExecutor
from apg_ros.runtime.goal_stream import GoalStream
from apg_ros.runtime.loop import ControlLoop
from apg_ros.settings import Settings
from apg_ros.tasks.task import PointTask

HOME, GOAL = np.array([0, -0.28, 1.309, 0, -1.047, 0]), np.array([0.1, -0.45, 0.3])


@pytest.fixture
def loop(policy):
    """Enabled, and with no word on obstacles yet."""
    made = ControlLoop(policy, Settings(), (), nominal_fit(gen3_lite()), lambda: made.now, InlineExecutor())
    made.now = 0.0
    made.enable(True)
    return made


def run(loop, duration, each=lambda: None, pose=HOME):
    """Tick with the arm at ``pose``, or with no joint states, and return the commands."""
    commands = []
    for _ in range(round(duration / 0.025)):
        loop.now += 0.025
        if pose is not None:
            loop.inputs.set_joint_state(pose, np.zeros(6), loop.now)
        each()
        commands.append(loop.tick())
    return np.array(commands)


def set_off(loop):
    loop.inputs.set_trouble("obstacles", "")
    loop.set_goal(PointTask(GOAL))
    assert run(loop, 0.1).any()


def test_a_long_outage_latches_through_goals_and_cancellations(loop):
    set_off(loop)
    run(loop, 1.95, pose=None)
    assert loop.status == "waiting"
    run(loop, 0.1, pose=None)
    assert loop.status == "fault"
    for goal in GOAL, GOAL + 0.1:
        loop.set_goal(PointTask(goal))
        assert not run(loop, 0.1).any()
        loop.cancel()
        assert loop.status == "fault"
    assert loop.clear_fault()
    assert not run(loop, 0.1).any()
    assert (loop.status, loop.reason) == ("waiting", "no goal")


def test_goals_that_keep_changing_do_not_hide_a_long_outage(loop):
    set_off(loop)
    run(loop, 2.5, lambda: loop.set_goal(PointTask(GOAL + 0.006 * np.sin(99 * loop.now))), pose=None)
    assert loop.status == "fault"


@pytest.mark.parametrize(("period", "jitter"), [(2.0, 0.0), (0.5, 0.006)])
def test_a_publisher_that_goes_on_after_a_cancellation_is_known_until_it_pauses(period, jitter):
    stream, goals = GoalStream(), [PointTask(GOAL + jitter * (count % 2) * np.eye(3)[0]) for count in range(8)]
    repeats = [stream.continues(goal, count * period, under_way=count < 3) for count, goal in enumerate(goals)]
    assert repeats == [False] + [True] * 7
    assert not stream.continues(goals[0], 12 * period, under_way=False)


def test_a_goal_does_not_wait_for_ever_for_an_input_that_never_came(loop):
    loop.set_goal(PointTask(GOAL))
    run(loop, 31.0)
    loop.inputs.set_trouble("obstacles", "")
    assert not run(loop, 1.0).any()
    assert loop.status == "blocked" and "no obstacles have been given" in loop.reason
    set_off(loop)


def test_a_request_to_practise_lapses_too(loop):
    loop.inputs.set_trouble("obstacles", "")
    loop.practise()
    run(loop, 31.0)
    loop.set_goal(PointTask(np.array([0.439, 0.194, 0.449])))  # where the tool is
    run(loop, 3.0)
    assert loop.status == "arrived" and not loop.request.dither


def test_a_real_arm_s_own_limits_hold_whatever_is_tuned(loop):
    loop.inputs.set_arm_limits(((1.0,) * 6, (1.0,) * 6))
    loop.inputs.set_arm_reaction(0.3)
    loop.inputs.set_settings(Settings())
    set_off(loop)
    guard = loop.situation.settings.guard
    assert guard.tool_speed < 0.25 and guard.reaction == 0.3


def test_an_arm_that_is_moved_while_it_is_held_does_not_discredit_the_model(loop):
    loop.inputs.set_trouble("obstacles", "")
    for pose, enabled in (HOME, True), (HOME + 0.3, False), (HOME + 0.3, True):
        loop.enable(enabled)
        loop.set_goal(PointTask(np.array([5.0, 0, 0])))  # out of reach, so the arm is watched but never driven
        run(loop, 0.075, pose=pose)
        run(loop, 0.025, lambda pose=pose: loop.inputs.set_joint_state(pose, np.full(6, 0.04), loop.now), None)
        run(loop, 0.2, pose=pose)
    assert not loop.controller.monitor.refuted


def test_a_model_that_begins_again_does_not_replace_a_seasoned_one(loop):
    seasoned, young = (
        replace(nominal_fit(gen3_lite()), delay=7, samples=5000),
        replace(nominal_fit(gen3_lite()), samples=5),
    )
    for fit in seasoned, nominal_fit(gen3_lite()), young:
        loop.set_model(fit)
    assert loop.fit is seasoned


def test_the_model_that_predicts_the_arm_is_used_however_much_another_has_seen(loop):
    wrong, right = (
        replace(nominal_fit(gen3_lite()), delay=9, samples=5000),
        replace(nominal_fit(gen3_lite()), samples=5),
    )
    loop.set_model(wrong)
    arm, monitor = Plant(), loop.controller.monitor
    for command in dithered_ramps(2):
        monitor.measure(arm.position, arm.velocity)
        monitor.send(command)
        arm.command(command)
        arm.advance(0.025)
    for fit in right, wrong:
        loop.set_model(fit)
        assert loop.fit is right
