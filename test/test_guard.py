"""The guard, driven by hostile commands. For a longer run: GUARD_EXAMPLES=2000 pytest test/test_guard.py"""

import os

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from plant import ACCELERATION, SPEED, TICK, Plant

from apg_ros.arm.geometry import clearance, crowding
from apg_ros.arm.kinematics import tool_position
from apg_ros.arm.model import ArmModel, nominal_fit, response_of
from apg_ros.arm.obstacle import Obstacle
from apg_ros.arm.robot import gen3_lite
from apg_ros.arm.rotations import rotation_from_rpy
from apg_ros.files.policy import Goal
from apg_ros.reach.controller import Controller
from apg_ros.reach.situation import Situation
from apg_ros.settings import Configuration

HOME = np.array([0, -0.28, 1.309, 0, -1.047, 0])
ARMS = [(3, 1.0, 0), (2, 1.0, 0), (5, 0.8, 0.06), (8, 1.3, 0), (8, 1.3, 0.06), (0, 0.6, 0.1)]


def situation_with(obstacles=(), **changes):
    settings = Configuration().changed({name.replace("_", ".", 1): value for name, value in changes.items()}).settings
    return Situation(None, Goal(np.zeros(3), np.zeros(4)), tuple(obstacles), settings)


def drive(situation, start, wish, ticks, arm=None, noise=0.0, learn=False, random=None):
    """The poses and commands of an arm that is sent ``wish(tick, pose)`` through the guard."""
    arm, model, controller = arm or Plant(), ArmModel(), Controller(response_of(nominal_fit()))
    arm.reset(start)
    random, poses, commands = random or np.random.default_rng(0), [], []
    for tick in range(ticks):
        position, velocity = arm.position + random.normal(0, 0.2 * noise, 6), arm.velocity + random.normal(0, noise, 6)
        controller.tracker.measure(position, velocity)
        command = controller.guarded(situation, wish(tick, arm.position))
        controller.tracker.send(command)
        if learn:
            fit = model.fit
            model.observe(
                position, velocity, command, Configuration().changed({"koopman.lifting_rate": 0}).settings.koopman
            )
            if model.fit is not fit:
                controller.tracker.use(response_of(model.fit))
        arm.command(command)
        arm.advance(TICK)
        poses.append(arm.position)
        commands.append(command)
    return np.array(poses), np.array(commands), controller


def random_scene(random):
    while True:
        obstacles = []
        for shape in random.choice(["sphere", "box", "cylinder"], random.integers(1, 8)):
            size = random.uniform(0.02, 0.3, 3)
            size[: {"sphere": 3, "cylinder": 2, "box": 0}[shape]] = size[0]
            position = random.uniform([-0.3, -0.6, 0], [0.7, 0.6, 0.9])
            obstacles.append(Obstacle("thing", str(shape), position, size, rotation_from_rpy(random.uniform(-3, 3, 3))))
        situation, start = situation_with(obstacles), HOME + random.uniform(-1, 1, 6)
        if clearance(situation.world, start[None], 0.01)[1] < 0:
            return situation, start


@settings(max_examples=int(os.environ.get("GUARD_EXAMPLES", 40)))
@given(seed=st.integers(0, 2**32), kind=st.sampled_from(ARMS), noise=st.sampled_from([0, 1e-3]), learn=st.booleans())
@example(seed=1201, kind=(2, 1.0, 0), noise=1e-3, learn=False)  # the wrist stops a tick sooner than predicted
@example(seed=44, kind=(5, 0.8, 0.06), noise=1e-3, learn=True)  # noise makes a slow joint's lag look longer
@example(seed=285, kind=(8, 1.3, 0), noise=1e-3, learn=True)  # the wrist lunges before the delay is known
@example(seed=423, kind=(8, 1.3, 0), noise=0, learn=True)  # a young fit has the joints travel too little
@example(seed=325, kind=(2, 1.0, 0), noise=0, learn=True)  # the earliest and latest stops pass either side of it
@example(seed=451, kind=(2, 1.0, 0), noise=1e-3, learn=True)  # the model is trusted with a delay one tick too short
def test_hostile_commands_cause_no_contact_and_break_no_limit(seed, kind, noise, learn):
    random = np.random.default_rng(seed)
    situation, start = random_scene(random)
    lunges, ramming = random.choice([-3.0, 0, 3.0], (12, 6)), random.random(12) < 0.5

    def hostile(tick, pose):
        if tick % 97 == 0:
            return np.full(6, np.nan)
        towards_trouble = crowding(situation.world, pose[None], np.zeros(1), 0.15)[1][0]
        return 3 * np.sign(towards_trouble) if ramming[tick // 50] else lunges[tick // 50]

    poses, commands, _ = drive(situation, start, hostile, 600, Plant(*kind), noise, learn, random)
    assert clearance(situation.world, poses, 0.01)[0].min() > 0
    assert (np.abs(poses) < gen3_lite().position_limit).all()
    assert (np.abs(commands) <= SPEED + 1e-9).all()


def test_commands_keep_to_the_acceleration_limits_and_use_them_in_full():
    _, commands, _ = drive(situation_with(), np.zeros(6), lambda tick, _: np.full(6, 3.0 if tick < 20 else -3.0), 40)
    assert np.abs(np.diff(commands, axis=0)).max(axis=0) == pytest.approx(ACCELERATION * TICK)


def test_a_joint_stops_short_of_its_limit_and_comes_back():
    poses, _, _ = drive(situation_with(), HOME, lambda tick, _: np.eye(6)[0] * (1 if tick < 300 else -1), 400)
    assert 2.64 < poses[:, 0].max() < 2.68
    assert poses[-1, 0] < 1.5


def test_a_joint_past_its_limit_may_only_move_inwards():
    folded = np.array([-0.0522, 0.3664, np.radians(150), -1.536, -0.6981, -1.5184])
    assert drive(situation_with(), folded, lambda *_: 0.3 * np.eye(6)[2], 40)[0][:, 2].max() <= folded[2] + 1e-8
    assert drive(situation_with(), folded, lambda *_: -0.3 * np.eye(6)[2], 80, noise=1e-3)[0][-1, 2] < folded[2] - 0.3


def test_an_arm_inside_an_obstacle_can_leave_but_go_no_deeper():
    tool = tool_position(situation_with().world, HOME[None])[0][0]
    situation = situation_with([Obstacle("wall", "box", tool + np.array([0, 0.15, 0]), np.array([0.5, 0.2, 0.5]))])
    overlap = clearance(situation.world, HOME[None], 0.1)[0][0]
    deeper, out = (drive(situation, HOME, lambda *_, way=way: way * np.eye(6)[0], 60)[0] for way in (0.3, -0.3))
    assert overlap < 0
    assert clearance(situation.world, deeper, 0.1)[0].min() > overlap - 1e-4
    assert clearance(situation.world, out, 0.1)[0][-1] > 0.05


def test_the_tool_is_held_under_its_speed_limit():
    situation, lunges = situation_with(guard_tool_speed=0.2), np.random.default_rng(0).choice([-3.0, 3.0], (8, 6))
    poses = drive(situation, HOME, lambda tick, _: lunges[tick // 60], 480)[0]
    speeds = np.linalg.norm(np.diff(tool_position(situation.world, poses)[0], axis=0), axis=1) / TICK
    assert 0.18 < speeds.max() < 0.23


def test_the_model_is_trusted_only_once_it_has_predicted_this_arm():
    def trusted(arm, ticks, learn=False):
        swing = np.array([0.5, 0.2, -0.2, 0.4, 0.4, 0.4])
        wish = lambda tick, _: swing * np.cos(tick / 25)  # noqa: E731
        return drive(situation_with(), HOME, wish, ticks, arm, learn=learn)[2].tracker.trusted

    assert not trusted(Plant(), 3)
    assert trusted(Plant(), 30)
    assert not trusted(Plant(8, 1.3, 0.06), 160)
    assert trusted(Plant(8, 1.3, 0.06), 160, learn=True)


def test_commands_that_cease_without_warning_still_stop_the_arm_clear():
    """The last command stays in force until the arm's watchdog fires, 0.11 s later."""
    wall = Obstacle("wall", "box", np.array([-0.2, 0.5, 0.5]), np.array([0.02, 0.6, 1.0]))
    situation = situation_with([wall])
    for ticks in range(20, 110, 6):
        arm = Plant()
        drive(situation, HOME, lambda *_: np.eye(6)[0], ticks, arm)
        arm.advance(0.1)
        arm.command(np.zeros(6))
        arm.advance(3.0)
        assert clearance(situation.world, arm.position[None], 0.01)[0] > 0
        assert arm.position[0] < 1.6
    assert clearance(situation.world, arm.position[None], 0.05)[0] < 0.03
