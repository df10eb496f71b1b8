"""The Gazebo back end, headless. ``make test-gazebo`` runs these, and there a missing Gazebo is a failure."""

import os
import signal
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest
import yaml
from support import JOB, POLICY, SCENE, SHARED, require

from apg_ros.arm.gaps import narrowest
from apg_ros.arm.geometry import clearance
from apg_ros.arm.obstacle import Obstacle
from apg_ros.arm.robot import TICK, gen3_lite
from apg_ros.arm.rotations import rotation_from_rpy
from apg_ros.arm.world import build_world
from apg_ros.backends import gazebo_world
from apg_ros.backends.simulators import gazebo_module, open_simulator
from apg_ros.cli.main import main
from apg_ros.errors import ArmError
from apg_ros.files.scene import load_scene
from apg_ros.reach.situation import situation_of
from apg_ros.ros.system import running, simulation
from apg_ros.runtime.lockstep import policy_alone
from apg_ros.settings import CellSettings, Settings, SimSettings

if not (gazebo_module() or os.environ.get("APG_REQUIRE_GAZEBO")):
    pytest.skip("needs Gazebo; 'make test-gazebo' installs it and runs these tests", allow_module_level=True)

STRETCHED = np.array([-0.6, -1.5, 0.0, 0.0, 0.0, 0.0])  # level with the table: gravity's worst


def opened(name="gazebo", obstacles=(), cell=None, **settings):
    return closing(open_simulator(name, obstacles, SimSettings(**settings), cell))


def drive(arm, start, commands):
    arm.reset(np.array(start, float))
    readings = [arm.read()]
    for command in commands:
        arm.command(np.array(command, float))
        arm.advance(TICK)
        readings.append(arm.read())
    return readings


def first_touch(readings):
    return next(reading for reading in readings if reading.contacts)


@pytest.mark.parametrize("settings", [{}, {"delay": 0.125, "gain": 0.8, "lag": 0.05}])
def test_in_free_space_it_moves_as_mujoco_does(settings):
    commands = [[2, 2, 2, 2, 2, 2]] * 30 + [[-0.3, 0.1, -0.2, -2, -2, -2]] * 50
    motions = []
    for name in "gazebo", "mujoco":
        with opened(name, **settings) as arm:
            motions.append(np.array([[*each.position, *each.velocity] for each in drive(arm, STRETCHED, commands)]))
    assert np.ptp(motions[0], axis=0).min() > 0.1
    assert motions[0] == pytest.approx(motions[1], abs=1e-3)


@pytest.mark.parametrize(
    ("shape", "size"), [("sphere", [0.1, 0.1, 0.1]), ("box", [0.3, 0.04, 0.2]), ("cylinder", [0.06, 0.06, 0.4])]
)
def test_an_obstacle_is_touched_just_where_it_stands_and_stops_the_arm(shape, size):
    turned = rotation_from_rpy([0.4, -0.3, 0.5])
    obstacle = Obstacle("<a & b>", shape, np.array([0.55, 0.0, 0.27]), np.array(size), turned)
    with opened(obstacles=[obstacle]) as arm:
        readings = drive(arm, STRETCHED, [[0.15, 0, 0, 0, 0, 0]] * 200)
    touch = first_touch(readings)
    assert all(contact.startswith("'<a & b>' and ") for contact in touch.contacts)
    assert clearance(build_world(gen3_lite(), [obstacle]), touch.position[None], 0.1)[0] == pytest.approx(0, abs=0.002)
    assert readings[-1].position[0] < touch.position[0] + 0.1


@pytest.mark.parametrize(
    ("start", "command", "touched"),
    [(STRETCHED, [0, -0.3, 0, 0, 0, 0], "the table"), ([0, 0, 2.4, 1.57, 0, 0], [0, 0, 0.1, 0, 0.6, 0], "base_link")],
)
def test_the_table_and_the_arm_itself_are_felt(start, command, touched):
    with opened() as arm:
        touch = first_touch(drive(arm, start, [command] * 100))
    assert touched in touch.contacts[0].split(" and ")
    assert clearance(build_world(gen3_lite()), touch.position[None], 0.1)[0] == pytest.approx(0, abs=0.004)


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
    touches = []
    for name in "gazebo", "mujoco":
        with opened(name, cell=cell) as arm:
            touches.append(first_touch(drive(arm, STRETCHED, [[0, -0.1, 0, 0, 0, 0]] * 300)))
    assert set(touches[0].contacts[0].split(" and ")) == {"the table", touched}
    assert touches[0].position == pytest.approx(touches[1].position, abs=0.01)
    names = narrowest(gen3_lite(), build_world(gen3_lite(), (), Settings(cell=cell)), (), touches[0].position, 0.1)[1]
    assert names == f"{touched} and the table"


def test_a_joint_stops_at_its_end_and_comes_back():
    with opened() as arm:
        readings = drive(arm, [0, 0, 0, 0, 0, 2.4], [[0, 0, 0, 0, 0, 1]] * 30 + [[0, 0, 0, 0, 0, -1]] * 30)
    assert max(each.position[5] for each in readings) == pytest.approx(gen3_lite().position_limit[5] + 0.05, abs=0.01)
    assert readings[-1].position[5] < 2.4


def test_a_reset_leaves_nothing_of_a_crash_and_other_worlds_are_not_heard(policy):
    scene = load_scene(SCENE)
    with opened(obstacles=scene.obstacles) as arm, opened() as other:
        crash = policy_alone(arm, situation_of(scene, policy, Settings()), scene.start, 3.0)
        assert "'right' and gripper_base_link" in crash.contacts
        for each in arm, other:
            each.reset(scene.start)
            each.advance(0.5)
            reading = each.read()
            assert reading.position == pytest.approx(scene.start, abs=1e-5)
            assert reading.velocity == pytest.approx(0, abs=1e-5)
            assert not reading.contacts


def test_physics_that_does_not_load_is_an_error(monkeypatch):
    physics = 'name="gz::sim::systems::Physics"'
    broken = f"{physics}><engine><filename>no-such-engine</filename></engine></plugin>"
    monkeypatch.setattr(gazebo_world, "WORLD", gazebo_world.WORLD.replace(f"{physics}/>", broken))
    with pytest.raises(ArmError, match="physics did not load"):
        opened()


def test_ctrl_c_still_reaches_python():
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job is started with it ignored
    with pytest.raises(KeyboardInterrupt), opened() as arm:
        signal.raise_signal(signal.SIGINT)
        arm.advance(TICK)


@pytest.mark.parametrize(
    ("family", "teacher"),
    [("ball", "gazebo"), ("clutter", "mujoco"), ("pole", "gazebo"), ("shelf", "mujoco"), ("wall", "gazebo")],
)
def test_an_adapter_learned_in_either_simulator_solves_a_scene_in_gazebo(judge, tmp_path, family, teacher):
    scene = SHARED / f"bench/scenes/{family}_01.yaml"
    files = [str(scene), "--policy", str(POLICY), "--out", str(tmp_path)]
    assert main(["adapt", *files, "--arm", teacher]) == 0
    assert main(["run", *files, "--arm", "gazebo", "--adapter", str(tmp_path)]) == 0  # so Gazebo felt no contact
    hulls = judge.Judge(yaml.safe_load(scene.read_text()))
    assert [hulls(*judge.read_motion(file)).solved for file in tmp_path.glob("trials/*.csv")] == [True] * 5


def test_the_command_needs_no_activated_environment(tmp_path):
    command = os.path.join(os.path.dirname(sys.executable), "apg")
    require(os.path.exists(command), "the command 'apg' beside this Python")
    words = [command, "adapt", SCENE, "--policy", POLICY, "--out", tmp_path, "--arm", "gazebo"]
    bare = {name: os.environ[name] for name in ("HOME", "GZ_IP", "XDG_CACHE_HOME") if name in os.environ}
    result = subprocess.run(words, env=bare, capture_output=True, text=True, timeout=300)
    assert (result.returncode, result.stderr) == (0, "")


def test_the_nodes_adapt_on_gazebo_s_clock(probe, judge):
    from rosgraph_msgs.msg import Clock

    probe.record(Clock, "/clock")
    with running(simulation(SCENE, POLICY, simulator="gazebo", use_sim_time=True), probe.namespace) as processes:
        probe.wait_for(lambda: probe.status in ("arrived", "blocked", "fault"), 180)
        assert probe.status == "arrived"
        arrived = probe.last("/clock").clock.sec
        probe.wait_for(lambda: probe.last("/clock").clock.sec > arrived + 1)
        times, poses = probe.motion()
        assert times[-1] == pytest.approx(arrived + 2, abs=2)
        assert not probe.heard["contacts"]
        assert probe.call("sim_arm/reset").success
        start = load_scene(SCENE).start
        probe.wait_for(lambda: np.allclose(probe.last("joint_states").position[:6], start, atol=0.01))
    assert [process.returncode for process in processes.values()] == [0] * 4
    assert judge.Judge(yaml.safe_load(SCENE.read_text()))(times, poses).solved


def test_the_sample_job_is_done_and_the_cup_is_then_solid_on_its_shelf(job_judge, tmp_path):
    words = [str(JOB), "--policy", str(POLICY), "--out", str(tmp_path), "--arm", "gazebo"]
    assert main(["adapt", *words]) == 0
    assert job_judge.judge_file(yaml.safe_load(JOB.read_text()), tmp_path / "episodes/episode_0001.csv") == []
    motion = np.genfromtxt(tmp_path / "episodes/episode_0001.csv", delimiter=",", names=True)
    commands = np.column_stack([motion[f"joint_{number}_command"] for number in range(1, 7)])
    scene = load_scene(JOB)
    held = np.flatnonzero(motion["gripper"] > 0)
    opening = held[0] + np.flatnonzero(np.diff(motion["gripper"][held]) < 0)[0]
    with opened(obstacles=scene.obstacles) as arm:
        arm.reset(scene.start)
        for tick, command in enumerate(commands[: held[-1] + 2]):
            arm.command(command)
            if tick in (held[0], opening):
                arm.grip(float(tick == held[0]))
            arm.advance(TICK)
        assert not arm.read().contacts
        arm.command(np.array([0.2, 0, 0, 0, 0, 0]))
        arm.advance(1.0)
        assert arm.read().contacts == ("'cup' and gripper_base_link",)
