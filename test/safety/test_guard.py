"""The guard, driven by hostile commands. See hostile.py for a longer run of its property."""

from itertools import product

import numpy as np
import pytest
from hostile import HOME, drive, fit_of, situation_with, tool_speeds, trial, violations
from plant import ACCELERATION, SPEED, TICK, Plant

from apg_ros.arm.geometry import clearance
from apg_ros.arm.kinematics import tool_position
from apg_ros.arm.obstacle import Obstacle
from apg_ros.arm.robot import gen3_lite
from apg_ros.dynamics.model import nominal_fit, response_of
from apg_ros.reach import situation as situations
from apg_ros.runtime.controller import Controller
from apg_ros.safety import envelope
from apg_ros.settings import Configuration

WALL = Obstacle("wall", "box", np.array([-0.2, 0.5, 0.5]), np.array([0.02, 0.6, 1.0]))  # in the way of joint 1
CORNERS = list(product((0, 10), (0.5, 1.5), (0, 0.2), (0.8, 1)))  # ticks of delay, gain, lag and braking
# Each of these has found a fault.
HARD_SEEDS = [136, 100034, 100084, 100416, 201962, 300689, 301288, 301530, 301933]
HARD_SEEDS += [400753, 400755, 401653, 403747, 405367, 407516, 411220, 412771]


def towards_the_wall(*_):
    return np.eye(6)[0]


def least_gap(situation, run):
    return clearance(situation.world, run.poses, 0.1)[0].min()


@pytest.mark.parametrize("seed", [*range(60), *HARD_SEEDS])
def test_hostile_commands_cause_no_contact_and_break_no_limit(seed):
    assert violations(*trial(seed)) == []


@pytest.mark.parametrize("harm", ["overlap", "a joint reached", "the tool reached"])
def test_the_property_fails_for_a_guard_that_takes_every_arm_for_the_nominal_one(harm, monkeypatch):
    nominal, guard = envelope.stops_for(envelope.Bounds(3, 3, 1.0, 1.0, 0.0, 0.0, 1.0), 0.125), situations.guard
    monkeypatch.setattr(
        situations, "guard", lambda world, model, _, __, *rest: guard(world, model, nominal, 1.0, *rest)
    )
    assert any(harm in violation for seed in range(60) for violation in violations(*trial(seed)))


def test_the_envelope_holds_every_arm_that_can_be_simulated():
    ranges, bounds = {each.name: each for each in Configuration().parameters()}, envelope.ENVELOPE
    for name, least, most in [
        ("sim.delay", bounds.least_delay * TICK, bounds.most_delay * TICK),
        ("sim.gain", bounds.least_gain, bounds.most_gain),
        ("sim.lag", bounds.least_lag, bounds.most_lag),
        ("sim.braking", envelope.WEAKEST_BRAKING, 1),
        ("sim.dead_band", 0, envelope.DEAD_BAND),
        ("sim.droop", 0, envelope.DROOP),
        ("sim.sag", 0, envelope.SAG),
    ]:
        assert least <= ranges[name].low < ranges[name].high <= most


@pytest.mark.parametrize("kind", CORNERS)
def test_each_corner_of_the_envelope_comes_up_to_a_wall_with_the_opposite_corner_as_its_model(kind):
    situation, opposite = situation_with([WALL]), fit_of(10 - kind[0], 2 - kind[1], 0.2 - kind[2])
    run = drive(situation, HOME, towards_the_wall, 500, Plant(*kind, steps=5), fit=opposite)
    assert 0.002 < least_gap(situation, run) < 0.02


@pytest.mark.parametrize("braking", [0.8, 1])
def test_a_delay_that_grows_at_any_moment_causes_no_contact(braking):
    situation = situation_with([WALL])
    for tick in range(20, 110, 3):
        run = drive(situation, HOME, towards_the_wall, 170, Plant(braking=braking, steps=5), delays={tick: 8})
        assert least_gap(situation, run) > 0.002


def test_a_delay_beyond_the_envelope_gets_zeros_as_soon_as_it_shows():
    run = drive(situation_with([WALL]), HOME, towards_the_wall, 120, Plant(steps=5), delays={50: 20})
    expected = drive(situation_with([WALL]), HOME, towards_the_wall, 120, Plant(steps=5))
    shown = np.argmax(np.abs(run.velocities - expected.velocities)[:, 0] > 0.05) // 5
    assert expected.commands[shown : shown + 20, 0].any()
    assert not run.commands[shown + 1 : shown + 20].any()


@pytest.mark.parametrize("kind", [(3, 1.0, 0, 1), (5.4, 0.8, 0.06, 0.9), *CORNERS])
def test_the_guard_learns_bounds_that_hold_the_arm_and_little_else(kind):
    nominal = lambda tick, _: np.array([0.3, 0.1, -0.1, 0.3, 0.4, 0.4]) * (-1) ** (tick // 60)  # noqa: E731
    bounds = drive(
        situation_with(), HOME, nominal, 240, Plant(*kind, steps=5), noise=1e-3
    ).controller.monitor.feasible.bounds
    delay, gain, lag, _ = kind
    assert delay - 2 <= bounds.least_delay <= delay <= bounds.most_delay <= delay + 2
    assert gain - 0.07 < bounds.least_gain <= gain <= bounds.most_gain <= bounds.top_gain < gain + 0.07
    assert lag - 0.07 < bounds.least_lag <= lag <= bounds.most_lag < lag + 0.07


def test_commands_keep_to_the_acceleration_limits_and_use_them_in_full():
    run = drive(situation_with(), np.zeros(6), lambda tick, _: np.full(6, 3.0 if tick < 20 else -3.0), 40)
    assert np.abs(np.diff(run.commands, axis=0)).max(axis=0) == pytest.approx(ACCELERATION * TICK)


def test_a_joint_stops_short_of_its_limit_and_comes_back():
    poses = drive(situation_with(), HOME, lambda tick, _: np.eye(6)[0] * (1 if tick < 300 else -1), 400).poses
    assert 2.64 < poses[:, 0].max() < 2.68
    assert poses[-1, 0] < 1.5


def test_a_joint_past_its_limit_may_only_move_inwards():
    folded = np.array([-0.0522, 0.3664, np.radians(150), -1.536, -0.6981, -1.5184])
    assert drive(situation_with(), folded, lambda *_: 0.3 * np.eye(6)[2], 40).poses[:, 2].max() <= folded[2] + 1e-8
    assert (
        drive(situation_with(), folded, lambda *_: -0.3 * np.eye(6)[2], 80, noise=1e-3).poses[-1, 2] < folded[2] - 0.3
    )


def test_an_arm_inside_an_obstacle_can_leave_but_go_no_deeper():
    tool = tool_position(situation_with().world, HOME[None])[0][0]
    situation = situation_with([Obstacle("wall", "box", tool + np.array([0, 0.15, 0]), np.array([0.5, 0.2, 0.5]))])
    overlap = clearance(situation.world, HOME[None], 0.1)[0][0]
    deeper, out = (drive(situation, HOME, lambda *_, way=way: way * np.eye(6)[0], 60).poses for way in (0.3, -0.3))
    assert overlap < 0
    assert clearance(situation.world, deeper, 0.1)[0].min() > overlap - 1e-4
    assert clearance(situation.world, out, 0.1)[0][-1] > 0.05


@pytest.mark.parametrize("gain", [1.0, 1.3, 1.5])
def test_the_speed_limits_hold_on_the_arm_and_are_used(gain):
    lunges = np.random.default_rng(0).choice([-3.0, 3.0], (8, 6))
    slow_tool, slow_joints = situation_with(guard_tool_speed=0.1), situation_with(reach_speed_scale=0.2)
    run = drive(slow_tool, HOME, lambda tick, _: lunges[tick // 60], 480, Plant(gain=gain, steps=5))
    assert 0.09 < tool_speeds(slow_tool, run).max() <= 0.1
    run = drive(slow_joints, HOME, lambda tick, _: lunges[tick // 60], 480, Plant(gain=gain, steps=5))
    assert 0.18 < (np.abs(run.velocities) / SPEED).max() <= 0.2


def test_a_tool_speed_that_is_lowered_in_flight_is_reached_by_a_ramp():
    controller, arm, commands = Controller(gen3_lite(), response_of(nominal_fit(gen3_lite()))), Plant(), []
    fast, slow = situation_with(), situation_with(guard_tool_speed=0.08)
    arm.reset(HOME)
    for tick in range(90):
        controller.monitor.measure(arm.position, arm.velocity)
        commands.append(controller.guarded(fast if tick < 45 else slow, 0.7 * np.eye(6)[0]))
        controller.monitor.send(commands[-1])
        arm.command(commands[-1])
        arm.advance(TICK)
    assert (np.abs(np.diff(commands, axis=0)) <= ACCELERATION * TICK + 1e-9).all()
    assert 0.07 < np.linalg.norm(tool_position(slow.world, arm.position[None])[1][0] @ arm.velocity) <= 0.08


def test_the_model_is_trusted_only_once_it_has_predicted_this_arm():
    def trusted(arm, ticks, learn=False):
        swing = np.array([0.5, 0.2, -0.2, 0.4, 0.4, 0.4])
        nominal = lambda tick, _: swing * np.cos(tick / 25)  # noqa: E731
        return drive(situation_with(), HOME, nominal, ticks, arm, learn=learn).controller.monitor.trusted

    assert not trusted(Plant(), 3)
    assert trusted(Plant(), 30)
    assert not trusted(Plant(8, 1.3, 0.06), 160)
    assert trusted(Plant(8, 1.3, 0.06), 160, learn=True)


def test_commands_that_cease_without_warning_still_stop_the_arm_clear():
    """The last command stays in force until the arm's watchdog fires, 0.11 s later."""
    situation = situation_with([WALL])
    for ticks in range(20, 110, 6):
        arm = Plant(braking=0.8)
        drive(situation, HOME, towards_the_wall, ticks, arm)
        arm.advance(0.1)
        arm.command(np.zeros(6))
        arm.advance(3.0)
        assert clearance(situation.world, arm.position[None], 0.01)[0] > 0
        assert arm.position[0] < 1.6
    assert clearance(situation.world, arm.position[None], 0.05)[0] < 0.03
