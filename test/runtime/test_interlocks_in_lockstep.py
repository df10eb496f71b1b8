"""What the supervisor makes of its inputs, without ROS."""

from dataclasses import replace

import numpy as np
import pytest
from plant import Plant, dithered_ramps

from apg_ros.dynamics.model import nominal_fit
from apg_ros.runtime.supervisor import Supervisor
from apg_ros.settings import Settings

HOME, GOAL = np.array([0, -0.28, 1.309, 0, -1.047, 0]), np.array([0.1, -0.45, 0.3])


@pytest.fixture
def supervisor(policy):
    made = Supervisor(policy, Settings(), (), nominal_fit())
    made.troubles.clear()
    made.enable(True)
    for now in 0.0, 1.0:
        made.sense(HOME, np.zeros(6), now)
        made.aim(GOAL, now)
        made.tick(now)
    yield made
    made.advisor.close()


def test_a_repeat_does_not_undo_a_reset_but_a_later_request_does(supervisor):
    supervisor.reset(())
    supervisor.aim(GOAL, 2.0)
    assert supervisor.situation is None
    supervisor.aim(GOAL, 4.0)
    assert supervisor.situation is not None


def test_a_long_outage_latches_through_repeats_and_resets(supervisor):
    supervisor.tick(1.1)
    supervisor.tick(2.95)
    assert supervisor.status == "waiting"
    supervisor.tick(3.05)
    assert supervisor.status == "fault"
    for now in 6.0, 7.0:
        supervisor.sense(HOME, np.zeros(6), now)
        supervisor.aim(GOAL, now)
        supervisor.tick(now)
        assert supervisor.status == "fault"
        supervisor.reset(())
    supervisor.aim(GOAL + 0.1, 7.0)
    supervisor.tick(7.0)
    assert supervisor.status == "fault"
    assert supervisor.clear_fault()
    supervisor.tick(7.0)
    assert (supervisor.status, supervisor.reason) == ("waiting", "no goal")


def run(supervisor, begin, end, each=lambda now: None, sensed=True):
    """Tick with the arm at home, and return the commands. The learner is given all the time that it needs."""
    commands = []
    for now in np.arange(begin, end, 0.025):
        if sensed:
            supervisor.sense(HOME, np.zeros(6), now)
        each(now)
        commands.append(supervisor.tick(now))
        supervisor.advisor.submit(int).result()
    return np.array(commands)


def test_goals_that_keep_changing_do_not_hide_a_long_outage(supervisor):
    run(supervisor, 1.0, 3.5, lambda now: supervisor.aim(GOAL + 0.006 * np.sin(99 * now), now), sensed=False)
    assert supervisor.status == "fault"


@pytest.mark.parametrize(("period", "jitter"), [(2.0, 0.0), (0.5, 0.006)])
def test_a_cancellation_holds_against_a_publisher_that_goes_on(supervisor, period, jitter):
    for count in range(1, 8):
        supervisor.aim(GOAL + jitter * (count % 2) * np.eye(3)[0], 1.0 + count * period)
        if count == 2:
            supervisor.cancel()
    assert supervisor.situation is None
    supervisor.aim(GOAL, 1.0 + 12 * period)
    assert supervisor.situation is not None


def test_a_goal_does_not_wait_for_ever_for_an_input_that_never_came(policy):
    supervisor = Supervisor(policy, Settings(), (), nominal_fit())
    try:
        supervisor.enable(True)
        supervisor.aim(GOAL, 0.0)
        run(supervisor, 0.0, 31.0)
        supervisor.troubles.clear()
        assert not run(supervisor, 31.0, 32.0).any()
        assert supervisor.status == "blocked" and "no obstacles have been given" in supervisor.reason
        supervisor.aim(GOAL, 32.0)
        assert run(supervisor, 32.0, 32.3).any()
    finally:
        supervisor.advisor.close()


def test_a_real_arm_s_own_limits_hold_whatever_is_tuned(supervisor):
    supervisor.limit(((1.0,) * 6, (1.0,) * 6))
    supervisor.allow_for(0.3)
    supervisor.tune(Settings())
    guard = supervisor.situation.settings.guard
    assert guard.tool_speed < 0.25 and guard.reaction == 0.3


def test_an_arm_that_is_moved_while_it_is_held_does_not_discredit_the_model(supervisor):
    now = 1.0
    for pose, enabled in (HOME, True), (HOME + 0.3, False), (HOME + 0.3, True):
        supervisor.enable(enabled)
        supervisor.aim(np.array([5.0, 0, 0]), now)  # out of reach, so the arm is watched but never driven
        for tick in range(12):
            now += 0.025
            supervisor.sense(pose, np.full(6, 0.04 * (enabled and tick == 3)), now)
            supervisor.tick(now)
    assert not supervisor.controller.monitor.refuted


def test_a_model_that_begins_again_does_not_replace_a_seasoned_one(supervisor):
    seasoned, young = replace(nominal_fit(), delay=7, samples=5000), replace(nominal_fit(), samples=5)
    for fit in seasoned, nominal_fit(), young:
        supervisor.remodel(fit)
    assert supervisor.fit is seasoned


def test_the_model_that_predicts_the_arm_is_used_however_much_another_has_seen(supervisor):
    wrong, right = replace(nominal_fit(), delay=9, samples=5000), replace(nominal_fit(), samples=5)
    supervisor.remodel(wrong)
    arm, monitor = Plant(), supervisor.controller.monitor
    monitor.interrupt()
    for command in dithered_ramps(2):
        monitor.measure(arm.position, arm.velocity)
        monitor.send(command)
        arm.command(command)
        arm.advance(0.025)
    for fit in right, wrong:
        supervisor.remodel(fit)
        assert supervisor.fit is right
