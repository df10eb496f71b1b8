"""Poses, joint goals and jobs through the command line, judged independently."""

import re

import numpy as np
import pytest
import yaml
from command_line import OPEN, apg, open_scene, poses_in, verdicts
from support import JOB, SHARED, require

from apg_ros.arm.kinematics import tool_position, tool_rotation
from apg_ros.arm.robot import TICK, gen3_lite
from apg_ros.arm.rotations import quaternion_from_rotation, rotation_from_quaternion, rotation_from_rpy
from apg_ros.arm.world import build_world
from apg_ros.cli.main import main

WORLD = build_world(gen3_lite())
CUP = yaml.safe_load(JOB.read_text())
GRASP, PLACE, HOME = CUP["steps"]
AT_THE_CUP = {key: GRASP[key] for key in ("goal", "goal_orientation")}


def scene_with(folder, **keys):
    """The sample job's cell."""
    file = folder / "scene.yaml"
    file.write_text(yaml.safe_dump({"start": CUP["start"], "obstacles": CUP["obstacles"]} | keys))
    return file


def adapt_and_run(scene, out, *more):
    assert apg("adapt", scene, out, *more) == 0
    assert apg("run", scene, out, "--adapter", out, *more) == 0
    return poses_in(out / "trials/trial_0001.csv")


def assert_straight_and_slow(poses):
    """The last 2.8 cm of the tool's way."""
    tools = tool_position(WORLD, poses.copy())[0]
    offsets = (tools - tools[-1]) @ tool_rotation(WORLD, poses[-1:])[0]
    last = np.linalg.norm(offsets, axis=1) < 0.028
    assert np.abs(offsets[last, :2]).max() < 0.002
    assert np.linalg.norm(np.diff(tools[last], axis=0), axis=1).max() / TICK < 0.09


def test_the_way_to_an_object_and_back_is_straight_and_slow_between_the_fingers(judge, tmp_path):
    scene = scene_with(tmp_path, **AT_THE_CUP)
    there = adapt_and_run(scene, tmp_path / "in")
    assert verdicts(judge, scene, tmp_path / "in/trials")[0].solved
    assert_straight_and_slow(there)
    back = adapt_and_run(scene_with(tmp_path, start=there[-1].tolist(), steps=[HOME]), tmp_path / "out")
    assert back[-1] == pytest.approx(HOME["joints"], abs=0.002)
    assert_straight_and_slow(back[::-1])


@pytest.mark.parametrize("cell", ["in/cage_004", "out/cage_004", "in/bookshelf_thin_006", "out/bookshelf_small_004"])
def test_other_people_s_cells_are_solved(judge, tmp_path, cell):
    scene = SHARED / f"bench/cells/{cell}.yaml"
    require(scene.exists(), "the cells, in ../shared")
    adapt_and_run(scene, tmp_path)
    assert all(verdict.solved for verdict in verdicts(judge, scene, tmp_path / "trials"))


@pytest.mark.parametrize("arm", ["sim.delay=0.25", "sim.gain=0.5", "sim.gain=1.5", "sim.lag=0.2", "sim.braking=0.8"])
def test_a_grasp_is_reached_on_any_arm(judge, tmp_path, arm):
    scene = scene_with(tmp_path, **AT_THE_CUP)
    adapt_and_run(scene, tmp_path, "--set", arm)
    judged = verdicts(judge, scene, tmp_path / "episodes") + verdicts(judge, scene, tmp_path / "trials")
    assert all(verdict.solved for verdict in judged)


def test_a_policy_that_happens_to_end_right_drives_alone(tmp_path):
    assert apg("run", open_scene(tmp_path), tmp_path / "point") == 0
    alone = poses_in(tmp_path / "point/trials/trial_0001.csv")
    ending = quaternion_from_rotation(tool_rotation(WORLD, alone[-1:])[0]).tolist()
    posed = adapt_and_run(open_scene(tmp_path, goal_orientation=ending), tmp_path / "pose")
    ticks = min(len(alone), len(posed)) - 30
    assert posed[:ticks] == pytest.approx(alone[:ticks], abs=0.01)


def test_the_quickest_posture_is_taken_and_a_free_spin_saves_the_turn(tmp_path):
    rotation = tool_rotation(WORLD, np.array([OPEN["start"]]))[0]
    spun = quaternion_from_rotation(rotation @ rotation_from_rpy([0, 0, -2.0])).tolist()
    scene = open_scene(tmp_path, goal=[0.35, 0.1, 0.3], goal_orientation=spun)
    bound = adapt_and_run(scene, tmp_path / "bound")
    free = adapt_and_run(scene, tmp_path / "free", "--set", "reach.free_spin=true")
    assert np.ptp(bound[:, :5], axis=0).max() < 1.2  # no other posture is that near
    assert np.ptp(free[:, 5]) < 0.7 < 1.3 < np.ptp(bound[:, 5])
    assert tool_rotation(WORLD, free[-1:])[0, :, 2] == pytest.approx(rotation[:, 2], abs=0.01)


def test_a_wider_tolerance_makes_room_for_a_pose(tmp_path, capsys):
    scene = scene_with(tmp_path, goal=[0.3, -0.42, 0.015], goal_orientation=GRASP["goal_orientation"])
    assert apg("adapt", scene, tmp_path) == 1
    assert re.search(r"no room .* \d+ mm are lacking between \w+_link and the table", capsys.readouterr().err)
    assert not list(tmp_path.glob("episodes/*"))
    adapt_and_run(scene, tmp_path, "--set", "reach.pose_tolerance=0.06")


@pytest.mark.parametrize("more", [[], ["--set", "sim.delay=0.2", "--set", "sim.gain=1.3", "--set", "sim.lag=0.1"]])
def test_the_sample_job_is_done(job_judge, tmp_path, more):
    adapt_and_run(JOB, tmp_path, *more)
    for motion in tmp_path.glob("*/*.csv"):
        assert job_judge.judge_file(CUP, motion) == []


def test_generated_scenes_are_solved(judge, job_judge, tmp_path):
    assert main(["scenes", "--families", "grasp", "job", "--count", "2", "--seed", "7", "--out", str(tmp_path)]) == 0
    grasp, job = tmp_path / "grasp_01.yaml", tmp_path / "job_01.yaml"
    adapt_and_run(grasp, tmp_path / "grasp")
    assert [verdict.solved for verdict in verdicts(judge, grasp, tmp_path / "grasp/trials")] == [True] * 3
    adapt_and_run(job, tmp_path / "job")
    assert job_judge.judge_file(yaml.safe_load(job.read_text()), tmp_path / "job/trials/trial_0001.csv") == []


def test_a_grasp_that_closes_on_nothing_ends_the_job(tmp_path, capsys):
    scene = scene_with(tmp_path, steps=[GRASP | {"goal": [0.3, -0.42, 0.22]}, PLACE, HOME])
    assert apg("adapt", scene, tmp_path) == 1
    assert "step 1: the gripper closed on nothing: 'cup' is not between" in capsys.readouterr().err
    motion = np.genfromtxt(tmp_path / "episodes/episode_0001.csv", delimiter=",", names=True)
    assert motion["gripper"][-1] == 1
    assert tool_position(WORLD, poses_in(tmp_path / "episodes/episode_0001.csv")[-1:].copy())[0][0, 1] < -0.4


def turned(step, rpy):
    rotation = rotation_from_quaternion(np.array(step["goal_orientation"])) @ rotation_from_rpy(rpy)
    return step | {"goal_orientation": quaternion_from_rotation(rotation).tolist()}


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        (PLACE | {"goal": [0.355, 0.355, 0.3]}, r"foot is 8\d mm above the top of 'shelf'; give a goal within 30 mm"),
        (PLACE | {"goal": [0.2, 0.2, 0.21]}, r"not over the top of 'shelf'"),
        (turned(PLACE, [0.4, 0, 0]), r"rad are lacking between the held object's tilt and its limit"),
    ],
)
def test_an_object_is_neither_dropped_nor_tipped_to_meet_a_goal(tmp_path, capsys, step, cause):
    assert apg("adapt", scene_with(tmp_path, steps=[GRASP, step]), tmp_path) == 1
    assert re.search(f"step 2: .*{cause}", capsys.readouterr().err)
    assert np.genfromtxt(tmp_path / "episodes/episode_0001.csv", delimiter=",", names=True)["gripper"][-1] > 0.3


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"steps": []}, "steps: must be a list of at least one step"),
        ({"steps": [GRASP], "goal": [0.3, 0, 0.3]}, "goal: cannot stand beside 'steps'"),
        ({"steps": [GRASP | {"grasp": "cupp"}]}, "steps[0]: grasp: there is no obstacle 'cupp'; did you mean 'cup'?"),
        ({"steps": [GRASP, GRASP]}, "steps[1]: grasp: the gripper already holds something"),
        ({"steps": [GRASP, PLACE, PLACE]}, "steps[2]: upright: nothing is held"),
        ({"steps": [GRASP, PLACE | {"place_on": "cup"}]}, "'cup' is what is held"),
        ({"steps": [{"goal": GRASP["goal"], "grasp": "cup"}]}, "a grasp needs a 'goal_orientation'"),
        ({"steps": [GRASP | HOME]}, "must have either 'goal'"),
        ({"steps": [{"joints": [0, 0, 90, 0, 0, 0]}]}, "these look like degrees"),
        ({"steps": [GRASP], "obstacles": CUP["obstacles"][:1] * 2}, "2 obstacles are called 'cup'"),
    ],
)
def test_a_job_that_cannot_be_meant_is_refused_by_its_key(tmp_path, capsys, keys, message):
    assert apg("adapt", scene_with(tmp_path, **keys), tmp_path / "out") == 2
    assert message in capsys.readouterr().err
