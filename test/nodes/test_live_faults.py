"""Things that go wrong while the arm is moving, through the real nodes."""

import os
import signal
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from geometry_msgs.msg import PointStamped
from live_support import OPEN, expect, hear, running_cell, speed
from rosgraph_msgs.msg import Clock
from std_msgs.msg import Header, String

from apg_ros.arm.robot import gen3_lite
from apg_ros.bench.live.memory import children
from apg_ros.dynamics.model import nominal_fit
from apg_ros.ros import topics

pytestmark = pytest.mark.realtime
LEFT, RIGHT = np.array([0.1, 0.45, 0.3]), np.array([0.1, -0.45, 0.3])


def set_off(cell):
    """With any fault cleared, for the far side, and by a new goal each time."""
    cell.call("clear_fault")
    turn = cell.record.states[-1][1].position[0]
    cell.aim((RIGHT if turn > 0 else LEFT) + [0, 0, 0.01 * (cell.feed.sent % 7)])
    expect(cell, lambda: cell.record.said and cell.saying.startswith("moving") and speed(cell) > 0.15)


def expect_a_stop(cell, words):
    hear(cell, words)
    cell.wait(0.2)
    expect(cell, lambda: speed(cell) < 1e-3 and cell.record.commands and not cell.record.commands[-1][1].any(), 5)


def workers(cell):
    """The one that reads obstacles, and the learner, which is the nicer."""
    spawned = [each for each in children(cell.adapter) if b"spawn_main" in Path(f"/proc/{each}/cmdline").read_bytes()]
    return sorted(spawned, key=lambda each: os.getpriority(os.PRIO_PROCESS, each))


@contextmanager
def suspended(process):
    os.kill(process, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(process, signal.SIGCONT)


class TestFaultsThatPass:
    @pytest.fixture(scope="class")
    @classmethod
    def shared(cls):
        with running_cell() as cell:
            yield cell

    @pytest.fixture
    def cell(self, shared):
        shared.place(OPEN)
        set_off(shared)
        return shared

    def test_a_goal_that_cannot_be_reached_stops_the_arm(self, cell):
        cell.aim([np.nan, 0, 0.3])
        expect_a_stop(cell, "fault: the goal [nan, 0.0, 0.3] is not three finite numbers")
        set_off(cell)
        cell.aim([3, 0, 0.3])
        expect_a_stop(cell, "blocked: the goal [3.0, 0.0, 0.3] is out of the arm's reach")
        cell.aim([0.8, 0, 0.05])  # within the sum of the links' lengths, so only a search can tell
        expect_a_stop(cell, "blocked: the goal [0.8, 0.0, 0.05] is out of the arm's reach")

    def test_a_goal_in_an_unknown_frame_is_refused_unless_a_reset_has_overtaken_it(self, cell):
        goals = cell.create_publisher(PointStamped, topics.GOAL, topics.LATCHED)
        expect(cell, goals.get_subscription_count)
        with suspended(workers(cell)[0]):
            goals.publish(PointStamped(header=Header(frame_id="nowhere")))
            cell.wait(0.3)
            cell.call("reset")
        hear(cell, "no goal")
        assert not cell.wait(0.3, lambda: "nowhere" in cell.saying)
        goals.publish(PointStamped(header=Header(frame_id="nowhere")))
        expect_a_stop(cell, "fault: the goal is in the frame 'nowhere'")
        cell.destroy_publisher(goals)

    def test_joint_states_that_jump_are_a_fault(self, cell):
        cell.arm.data.qpos[0] += 0.8
        expect_a_stop(cell, "fault: the joint states jumped")

    def test_a_model_that_has_diverged_sends_the_arm_no_bad_number(self, cell):
        models = cell.create_publisher(String, topics.MODEL, topics.LATCHED)
        expect(cell, models.get_subscription_count)
        with suspended(cell.model):
            for factor in np.nan, 1e30, -1, 0:
                fit = nominal_fit(gen3_lite())
                wild = replace(fit, transition=factor * fit.transition, inputs=factor * fit.inputs, samples=1000)
                models.publish(String(data=wild.to_json()))
                cell.wait(0.2)
            hear(cell, "arrived")
        cell.destroy_publisher(models)
        assert all((np.abs(command) <= gen3_lite().speed_limit).all() for _, command in cell.record.commands)

    def test_a_learner_that_hangs_or_dies_is_reported_and_comes_back(self, cell):
        with suspended(workers(cell)[1]):
            cell.aim(RIGHT)
            expect_a_stop(cell, "the learner's process is not answering")
        hear(cell, "moving")
        os.kill(workers(cell)[1], signal.SIGKILL)
        cell.aim(LEFT)
        expect_a_stop(cell, "fault: the learner's process died")
        set_off(cell)

    def test_the_arm_is_held_while_obstacles_go_unread(self, cell):
        with suspended(workers(cell)[0]):
            expect_a_stop(cell, "not being read in time")
            hear(cell, "fault")
        set_off(cell)

    def test_the_arm_stops_while_the_adapter_hangs(self, cell):
        with suspended(cell.adapter):
            expect(cell, lambda: not cell.moving, 5)
            cell.wait(2.2)
            assert speed(cell) < 1e-3
        expect_a_stop(cell, "fault: for over 2 s")


def test_the_reach_goes_on_without_the_model_but_not_without_the_obstacles():
    with running_cell() as cell:
        cell.place(OPEN)
        set_off(cell)
        hear(cell, "arrived")
        set_off(cell)
        with suspended(cell.model):
            cell.wait(0.5)
        os.kill(cell.model, signal.SIGKILL)
        hear(cell, "arrived: at the goal; koopman_model is silent")
        set_off(cell)
        os.kill(workers(cell)[0], signal.SIGKILL)
        expect_a_stop(cell, "the process that reads obstacles has died")


def test_a_paused_clock_and_a_killed_adapter_each_stop_the_arm():
    def keep_time(cell):
        clock = cell.create_publisher(Clock, "/clock", 1)
        cell.ticker = cell.create_timer(0.005, lambda: clock.publish(Clock(clock=cell.get_clock().now().to_msg())))

    with running_cell(prepare=keep_time, use_sim_time=True) as cell:
        cell.place(OPEN)
        set_off(cell)
        cell.ticker.cancel()
        expect_a_stop(cell, "the clock is not running")
        cell.ticker.reset()
        set_off(cell)
        orphans = workers(cell)
        os.kill(cell.adapter, signal.SIGKILL)
        expect(cell, lambda: not cell.moving and speed(cell) < 1e-3, 10)
        expect(cell, lambda: not any(Path(f"/proc/{each}/exe").exists() for each in orphans), 10)
