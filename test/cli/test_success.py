"""Success means that all that was asked for was done, and a failure names its cause in numbers."""

import re

import numpy as np
import pytest
import yaml
from command_line import OPEN, apg, changed_scene, open_scene, poses_in, verdicts
from policies import linear_policy
from pose_policy import circling_policy, pose_policy
from support import SCENE

from apg_ros.arm.geometry import clearance
from apg_ros.arm.kinematics import POSITION, tool_position
from apg_ros.files.scene import Scene, load_scene
from apg_ros.reach.room import lack_of_room
from apg_ros.reach.situation import situation_of
from apg_ros.settings import Settings

DOWN = [0, 1, 0, 0]
BALL = {"name": "ball", "shape": "sphere", "position": [0.36, 0.14, 0.12], "radius": 0.04}


def error_line(capsys):
    (line,) = capsys.readouterr().err.splitlines()
    return line


def stood_still(out):
    return all(np.ptp(poses_in(file), axis=0).max() < 1e-6 for file in out.glob("*/*.csv"))


def test_an_orientation_that_the_policy_would_miss_is_not_set_off_for_without_an_adapter(tmp_path, capsys):
    assert apg("run", open_scene(tmp_path, goal_orientation=DOWN), tmp_path) == 1
    assert float(re.search(r"([\d.]+) rad \(\d+°\) from its orientation", error_line(capsys))[1]) > 0.5
    assert len(list(tmp_path.glob("*/*.csv"))) == 1
    assert stood_still(tmp_path)


@pytest.mark.parametrize("obstacles", [[], [BALL]], ids=["alone", "after a detour"])
def test_a_policy_that_attains_the_orientation_succeeds(judge, tmp_path, capsys, obstacles):
    scene = open_scene(tmp_path, goal_orientation=[0, 0.96, 0.28, 0], obstacles=obstacles)
    policy = pose_policy(tmp_path)
    assert apg("adapt", scene, tmp_path, policy=policy) == 0
    assert apg("run", scene, tmp_path, "--adapter", tmp_path, policy=policy) == 0
    assert "rad from the goal's orientation" in capsys.readouterr().out
    assert verdicts(judge, scene, tmp_path / "trials")[0].solved


def test_a_pose_that_an_obstacle_would_keep_the_policy_from_is_not_set_off_for(tmp_path, capsys):
    wall = {"name": "wall", "shape": "box", "position": [0.4, 0.14, 0.15], "size": [0.3, 0.02, 0.3]}
    scene = open_scene(tmp_path, goal_orientation=DOWN, obstacles=[wall])
    assert apg("run", scene, tmp_path, policy=pose_policy(tmp_path)) == 1
    assert re.search(r"in the model the arm ends [\d.]+ cm from the goal .* and 'wall'", error_line(capsys))
    assert stood_still(tmp_path)


@pytest.mark.parametrize("command", ["adapt", "run"])
@pytest.mark.parametrize(("radius", "speed"), [(0.06, 0.05), (0.025, 0.02), (0.1, 0.01)])
def test_a_policy_that_never_settles_is_refused_and_not_replaced(tmp_path, capsys, command, radius, speed):
    assert apg(command, open_scene(tmp_path), tmp_path, policy=circling_policy(tmp_path, radius, speed)) == 1
    said = re.search(r"never settles.* moves at ([\d.]+) cm/s, up to ([\d.]+) cm", error_line(capsys))
    assert [float(number) / 100 for number in said.groups()] == pytest.approx([speed, radius], rel=0.25)
    assert stood_still(tmp_path)


def test_a_policy_that_swings_only_on_this_slow_arm_is_adapted_and_pointed_out(tmp_path, capsys):
    keys = {"observation": ["goal_position_rel"], "action": "tool_velocity"}
    assert apg("adapt", open_scene(tmp_path), tmp_path, policy=linear_policy(tmp_path, 25 * np.eye(3), **keys)) == 0
    assert re.search(r"adapted, but it is the learned network .* swings on this arm", capsys.readouterr().out)


def test_a_start_is_checked_with_the_held_object_and_the_table(tmp_path, capsys):
    scene, long_tool = open_scene(tmp_path), ["--set", "cell.tool_size=[0.05,0.05,0.4]"]
    assert apg("run", scene, tmp_path, *long_tool) == 2
    assert re.search(r"start: .* the held object and the table .* by \d+ mm", error_line(capsys))
    assert apg("run", scene, tmp_path, *long_tool, "--set", "cell.table_height=-0.2") == 0


def test_a_lower_table_is_lower_for_the_simulator_too(tmp_path):
    assert apg("adapt", open_scene(tmp_path, goal=[0.4, 0, 0]), tmp_path, "--set", "cell.table_height=-0.05") == 0


def test_a_joint_past_its_limit_comes_back_but_is_not_solved(tmp_path, capsys):
    assert apg("run", open_scene(tmp_path, start=[*OPEN["start"][:5], 2.615]), tmp_path) == 1
    assert "joint_6 was 0.015 rad past its limit; arrives" in error_line(capsys)


@pytest.mark.parametrize(
    ("goal", "more", "cause"),
    [
        ([0, 0, 0.05], [], r"is inside the arm's own base_link, by \d+ mm"),
        ([0.4, 0, 0.003], [], r"\d+ mm are lacking between gripper_base_link and the table"),
        ([0.8, 0, 0.05], [], r"out of the arm's reach: the tool comes no nearer than \d+ mm"),
        ([0.4, 0, 0.04], ["--set", "cell.tool_size=[0.14,0.14,0.14]"], "lacking between the held object and the table"),
    ],
    ids=["base", "table", "reach", "held"],
)
def test_a_goal_with_no_room_is_refused_before_any_learning(tmp_path, capsys, goal, more, cause):
    assert apg("adapt", open_scene(tmp_path, goal=goal), tmp_path, *more) == 1
    out, error = capsys.readouterr()
    assert re.search(cause, error)
    assert " 0 updates, 0.0 s of arm motion" in out


def test_room_is_found_wherever_some_posture_has_it(policy):
    """The goals are those of postures that come within a centimetre of something, and the search is given no hint."""
    scene, settings = load_scene(SCENE), Settings()
    world = situation_of(scene, policy, settings).world
    poses = np.random.default_rng(1).uniform(-1, 1, (20_000, 6)) * world.limits[POSITION]
    gaps = clearance(world, poses, 0.01)[0]
    tight = poses[(gaps > settings.guard.margin) & (gaps < 0.01)][:60]
    assert len(tight) == 60
    for goal in tool_position(world, tight)[0]:
        situation = situation_of(Scene(scene.start, goal, scene.obstacles), policy, settings)
        assert not lack_of_room(situation, scene.start, scene.start, situation.tolerance)


def test_when_no_way_is_found_what_was_nearest_is_named(tmp_path, capsys):
    assert apg("adapt", SCENE, tmp_path, "--set", "learner.learn=false") == 1
    assert re.search(
        r"no way through .* ends [\d.]+ cm from the goal, with \d+ mm between \w+ and '", error_line(capsys)
    )


def test_an_adapter_that_does_not_serve_says_why(tmp_path, capsys):
    assert apg("adapt", SCENE, tmp_path / "good") == 0
    beside = np.add(yaml.safe_load(SCENE.read_text())["goal"], [0, 0.031, 0]).tolist()
    assert apg("run", changed_scene(tmp_path, goal=beside, trials=[]), tmp_path, "--adapter", tmp_path / "good") == 1
    assert "3.1 cm from this one, and serves only goals within 3 cm" in error_line(capsys)
    assert apg("adapt", changed_scene(tmp_path, goal=[2, 0, 0.3]), tmp_path / "empty") == 1
    assert apg("run", open_scene(tmp_path), tmp_path, "--adapter", tmp_path / "empty") == 0
    assert "the adapter is empty" in capsys.readouterr().out


def test_the_time_allowed_follows_the_pace(judge, tmp_path):
    scene, slow = open_scene(tmp_path, obstacles=[BALL]), ["--set", "guard.tool_speed=0.02"]
    assert apg("adapt", scene, tmp_path, *slow) == 0
    (episode, *_) = verdicts(judge, scene, tmp_path / "episodes")
    assert episode.solved
    assert episode.arrival > 15
