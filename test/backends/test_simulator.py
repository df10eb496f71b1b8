import numpy as np
import pytest
from support import SCENE

from apg_ros.arm.gaps import narrowest
from apg_ros.arm.geometry import clearance
from apg_ros.arm.obstacle import MOST_OBSTACLES, Obstacle
from apg_ros.arm.robot import TICK, gen3_lite
from apg_ros.arm.world import build_world
from apg_ros.backends.mujoco_arm import MujocoArm
from apg_ros.files.scene import load_scene
from apg_ros.reach.situation import situation_of
from apg_ros.runtime.lockstep import policy_alone
from apg_ros.settings import CellSettings, Settings, SimSettings


def velocities_after_one_command(settings, command, ticks):
    arm, velocities = MujocoArm((), settings), []
    arm.reset(np.array([-2.0, -0.5, -1.5, -2.0, -1.5, -2.5]))
    arm.command(command)
    for _ in range(ticks):
        arm.advance(TICK)
        velocities.append(arm.read().velocity)
    return np.array(velocities)


def test_it_obeys_late_within_its_limits_and_never_lets_a_velocity_expire():
    velocities, robot = velocities_after_one_command(SimSettings(), np.full(6, 5.0), 106), gen3_lite()
    assert velocities[:3] == pytest.approx(0, abs=1e-9)
    assert velocities[3] == pytest.approx(robot.acceleration_limit * TICK, rel=0.01)
    assert velocities[-1] == pytest.approx(robot.speed_limit, rel=0.01)


def test_it_takes_another_delay_gain_and_lag():
    velocities = velocities_after_one_command(SimSettings(delay=0.125, gain=0.8, lag=0.05), np.full(6, 0.01), 30)
    assert velocities[4] == pytest.approx(0, abs=1e-9)
    assert velocities[6] == pytest.approx(0.008 * (1 - np.exp(-1)), rel=0.01)
    assert velocities[-1] == pytest.approx(0.008, rel=0.01)


def test_an_obstacle_stops_the_arm_and_is_reported(policy):
    scene = load_scene(SCENE)
    situation = situation_of(scene, policy, Settings())
    crash, free = (
        policy_alone(MujocoArm(things, SimSettings()), situation, scene.start) for things in (scene.obstacles, ())
    )
    assert "gripper_base_link and 'left'" in crash.contacts
    assert situation.distance(crash.poses[-1][None]) > 0.1
    assert clearance(situation.world, np.array(crash.poses), 0.1)[0].min() > -0.025
    assert not free.contacts
    assert situation.distance(free.poses[-1][None]) < 0.01


def test_it_takes_as_many_obstacles_as_a_scene_may_have():
    places = np.random.default_rng(0).uniform([1, -1, 0], [2, 1, 1], (MOST_OBSTACLES, 3))
    places[-1] = [0.44, 0.19, 0.45]  # on the tool
    crowd = [Obstacle(str(number), "box", place, np.full(3, 0.2)) for number, place in enumerate(places)]
    arm = MujocoArm(crowd, SimSettings())
    arm.reset(np.array([0, -0.28, 1.309, 0, -1.047, 0]))
    arm.advance(0.01)
    assert f"'{MOST_OBSTACLES - 1}'" in arm.read().contacts[0]


@pytest.mark.parametrize(
    ("cell", "touched"),
    [
        (CellSettings(table_height=-0.05), "gripper_base_link"),
        (
            CellSettings(table_height=0.05, tool_size=(0.02, 0.04, 0.3), tool_offset=(0.0, 0.02, 0.15)),
            "the held object",
        ),
    ],
)
def test_the_table_and_the_held_object_are_those_of_the_cell(cell, touched):
    arm, world = MujocoArm((), SimSettings(), cell), build_world(gen3_lite(), (), Settings(cell=cell))
    arm.reset(np.array([-0.6, -1.5, 0.0, 0.0, 0.0, 0.0]))
    arm.command(np.array([0, -0.1, 0, 0, 0, 0]))
    for _ in range(400):
        arm.advance(TICK)
        if (reading := arm.read()).contacts:
            break
    assert set(reading.contacts[0].split(" and ")) == {"the table", touched}
    gap, names = narrowest(gen3_lite(), world, (), reading.position, 0.1)
    assert names == f"{touched} and the table"
    assert -0.025 < gap <= 0
