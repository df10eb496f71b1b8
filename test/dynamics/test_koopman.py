from dataclasses import replace

import numpy as np
import pytest
from plant import Plant, dithered_ramps

from apg_ros.arm.robot import TICK, gen3_lite
from apg_ros.arm.world import build_world
from apg_ros.backends.mujoco_arm import MujocoArm
from apg_ros.dynamics.model import ArmModel, df_du, nominal_fit, parse_fit, response_of
from apg_ros.dynamics.response import DRIFT, Q, at_rest, replay
from apg_ros.dynamics.sampler import Sampler
from apg_ros.errors import InputError
from apg_ros.policy.policy import Policy
from apg_ros.reach.sampling import draw_reach
from apg_ros.reach.situation import Situation
from apg_ros.resources import resource
from apg_ros.runtime.controller import Controller
from apg_ros.settings import KoopmanSettings, Settings, SimSettings
from apg_ros.tasks.task import PointTask


def learned(arm, commands, settings=None, noise=0.0):
    model, random = ArmModel(gen3_lite()), np.random.default_rng(1)
    for command in commands:
        reading, (position_noise, velocity_noise) = arm.read(), random.normal(0, noise, (2, 6))
        model.observe(
            reading.position + 0.1 * position_noise,
            reading.velocity + velocity_noise,
            command,
            settings or KoopmanSettings(),
        )
        arm.command(command)
        arm.advance(TICK)
    return model.fit


def true_df_du(arm):
    """Measured: what one small command does, over the first tick in which it does anything."""
    arm.reset(np.zeros(6))
    for tick in range(20):
        arm.command(np.full(6, 1e-3 * (tick == 0)))
        arm.advance(TICK)
        if np.abs((reading := arm.read()).velocity).max() > 1e-5:
            return np.vstack([np.diag(reading.position), np.diag(reading.velocity)]) / 1e-3
    raise AssertionError("the arm never moved")


def worst_joint_error(found, truth):
    return (np.linalg.norm(found - truth, axis=0) / np.linalg.norm(truth, axis=0)).max()


@pytest.mark.parametrize(
    ("delay", "gain", "lag"), [(3, 1.0, 0), (0, 1.3, 0), (8, 0.6, 0), (8, 1.3, 0.1), (5, 0.8, 0.06), (1, 0.6, 0.03)]
)
def test_df_du_of_another_arm_is_learned_in_30_seconds(delay, gain, lag):
    arm = MujocoArm((), SimSettings(delay * TICK, gain, lag))
    fit = learned(arm, dithered_ramps(30))
    assert fit.delay == delay
    assert worst_joint_error(df_du(fit), true_df_du(arm)) < 0.03


@pytest.mark.parametrize(("delay", "gain", "lag"), [(3, 1.0, 0), (8, 1.3, 0), (5, 0.8, 0.06), (6, 0.6, 0.1)])
def test_and_with_noisy_feedback(delay, gain, lag):
    arm = Plant(delay, gain, lag)
    assert worst_joint_error(df_du(learned(arm, dithered_ramps(30), noise=3e-4)), true_df_du(arm)) < 0.15


@pytest.mark.parametrize("kind", [(3, 1.0, 0), (6, 0.6, 0.1), (10, 1.5, 0.2)])
def test_and_from_a_minute_of_ordinary_reaches_with_noise_and_no_dither(kind):
    arm, model, random = Plant(*kind, steps=5), ArmModel(gen3_lite()), np.random.default_rng(0)
    policy, controller = (
        Policy(resource("examples/policy/reach.yaml")),
        Controller(gen3_lite(), response_of(nominal_fit(gen3_lite()))),
    )
    arm.reset(draw_reach(gen3_lite(), random)[0])
    for tick in range(round(60 / TICK)):
        if tick % 200 == 0:
            situation = Situation(policy, PointTask(draw_reach(gen3_lite(), random)[1]), (), Settings())
            controller.drive(None)
        position, velocity = arm.position + random.normal(0, 2e-4, 6), arm.velocity + random.normal(0, 2e-3, 6)
        command, fit = controller.tick(situation, position, velocity), model.fit
        model.observe(position, velocity, command, KoopmanSettings())
        if model.fit is not fit:
            controller.monitor.use(response_of(model.fit))
        arm.command(command)
        arm.advance(TICK)
    assert worst_joint_error(df_du(model.fit), true_df_du(arm)) < 0.15


def test_hard_stops_seen_at_uneven_times_are_not_taken_for_a_lag():
    arm, model, random = MujocoArm((), SimSettings()), ArmModel(gen3_lite()), np.random.default_rng(0)
    for tick, command in enumerate(dithered_ramps(20)):
        command, reading = command * (tick % 80 < 60), arm.read()
        model.observe(reading.position, reading.velocity, command, KoopmanSettings())
        arm.command(command)
        arm.advance(TICK + random.choice([-0.005, 0, 0.005]))
    commands, rest = dithered_ramps(1, seed=1)[:, None].copy(), at_rest(np.zeros((1, 6)))
    found, truth = (
        replay(response_of(fit), build_world(gen3_lite()).limits, rest, commands)
        for fit in (model.fit, nominal_fit(gen3_lite()))
    )
    assert np.abs(found - truth).max() < 0.012  # rad: what a delay wrong by a tick and a half would cause


def test_a_delay_between_two_ticks_gives_the_sum_of_both():
    fit = learned(MujocoArm((), SimSettings(delay=0.11, gain=0.8, lag=0.06)), dithered_ramps(30))
    assert fit.delay == 4
    assert np.diag(df_du(fit)[6:]) == pytest.approx(0.8 * (1 - np.exp(-TICK / 0.06)), rel=0.03)


def test_the_lifting_learns_a_drag_that_no_linear_model_can():
    def draggy():
        return Plant(3, 1.0, 0.05, drag=lambda velocity: 0.012 * np.tanh(velocity / 0.06))

    def error(fit):
        arm, commands = draggy(), dithered_ramps(3, seed=5)
        for command in commands:
            arm.command(command)
            arm.advance(TICK)
        predicted = replay(
            response, build_world(gen3_lite()).limits, at_rest(np.zeros((1, 6))), commands[:, None].copy()
        )
        return np.abs(predicted[0] - arm.read().position).mean()

    errors = {}
    for name, rate in ("untrained", 0.0), ("trained", 0.02):
        fit = learned(draggy(), dithered_ramps(90), KoopmanSettings(lifting_rate=rate))
        response = response_of(fit)
        errors[name] = error(fit)
    assert not np.allclose(fit.lifting_weights, nominal_fit(gen3_lite()).lifting_weights)
    assert errors["trained"] < errors["untrained"]
    response[:, DRIFT:] = 0
    assert errors["trained"] < error(fit) / 3


@pytest.mark.parametrize("mishap", ["a controller that is off", "one joint that is held", "two states of zeros"])
def test_a_mishap_leaves_no_mark_on_the_model(mishap):
    arm, model = Plant(5, 0.8, 0.06), ArmModel(gen3_lite())
    arm.reset(np.ones(6))
    for tick, command in enumerate([*dithered_ramps(2), *np.zeros((40, 6)), *dithered_ramps(6)]):
        reading, seen = arm.read(), not (mishap == "two states of zeros" and tick in (150, 151))
        model.observe(seen * reading.position, seen * reading.velocity, command, KoopmanSettings())
        deaf = {"a controller that is off": np.ones(6), "one joint that is held": np.eye(6)[4]}.get(mishap, 0)
        arm.command(command * (1 - deaf * (tick < 120)))
        arm.advance(TICK)
    assert worst_joint_error(df_du(model.fit), true_df_du(arm)) < 0.03


def test_a_frozen_model_stays_at_its_prior():
    fit = learned(Plant(6, 0.7, 0), dithered_ramps(5), KoopmanSettings(learn=False))
    assert fit.to_json() == nominal_fit(gen3_lite()).to_json()


def test_an_arm_that_does_not_move_cannot_talk_the_guard_out_of_braking():
    response = response_of(learned(Plant(3, 0.0, 0), dithered_ramps(10)))
    moving = at_rest(np.zeros((1, 6)))
    moving[0, Q + 1 :] = 0.5
    assert replay(response, build_world(gen3_lite()).limits, moving, np.zeros((80, 1, 6)))[0, 2] > 0.5**2 / (2 * 0.4)


def test_a_noisy_fit_cannot_make_a_joint_set_off_the_wrong_way():
    fit = nominal_fit(gen3_lite())
    fit.inputs[:, 0, 0] = -0.1
    moved = replay(
        response_of(fit), build_world(gen3_lite()).limits, at_rest(np.zeros((1, 6))), np.full((5, 1, 6), 0.01)
    )
    assert (moved > 0).all()


def test_a_model_survives_its_text_and_a_bad_one_is_refused():
    fit = learned(Plant(5, 0.8, 0.06), dithered_ramps(5))
    assert (response_of(parse_fit(gen3_lite(), fit.to_json(), "model")) == response_of(fit)).all()
    for bad in "", "[]", "{}", replace(fit, delay=99).to_json(), replace(fit, inputs=fit.inputs * np.nan).to_json():
        with pytest.raises(InputError, match="model"):
            parse_fit(gen3_lite(), bad, "model")


def test_states_are_sampled_at_the_moment_of_each_command():
    sampler, times = Sampler(), [0.013, 0.038, 0.063, 0.2]
    for time in np.arange(0, 0.4, 0.01):
        sampler.add_state(time, np.full(6, time), np.full(6, 2 * time))
    for time in times:
        sampler.add_command(time, np.zeros(6))
    positions, velocities, _, follows = zip(*sampler.ticks(), strict=True)
    assert np.array(positions)[:, 0] == pytest.approx(times)
    assert np.array(velocities)[:, 0] == pytest.approx(2 * np.array(times))
    assert follows == (False, True, True, False)
