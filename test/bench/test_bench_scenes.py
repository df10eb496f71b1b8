import numpy as np
import pytest
import yaml

from apg_ros.arm.obstacle import Obstacle
from apg_ros.arm.robot import gen3_lite
from apg_ros.arm.world import build_world
from apg_ros.backends.mujoco_arm import MujocoArm
from apg_ros.bench.families import FAMILIES
from apg_ros.bench.scenes import WAY_GAP
from apg_ros.bench.solvable import find_way
from apg_ros.cli.main import main
from apg_ros.files.scene import load_scene
from apg_ros.reach.situation import situation_of
from apg_ros.runtime.lockstep import policy_alone
from apg_ros.settings import Settings, SimSettings
from apg_ros.tasks.task import PointTask


def generate(folder, count, seed):
    assert main(["scenes", "--out", str(folder), "--count", str(count), "--seed", str(seed)]) == 0
    return {file.name: file.read_text() for file in folder.iterdir()}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scenes")
    generate(folder, 5, 7)
    return folder


def test_the_seed_alone_decides_the_scenes(tmp_path):
    few, more, other = generate(tmp_path / "a", 2, 3), generate(tmp_path / "b", 3, 3), generate(tmp_path / "c", 2, 4)
    assert few.items() < more.items()
    assert few.keys() == other.keys() and not few.items() & other.items()


def test_other_scenes_are_not_overwritten(folder, capsys):
    before = (folder / "ball_01.yaml").read_text()
    assert main(["scenes", "--out", str(folder), "--seed", "8"]) == 2
    assert "another scene" in capsys.readouterr().err
    assert (folder / "ball_01.yaml").read_text() == before


@pytest.mark.parametrize("family", FAMILIES)
def test_the_judge_sees_the_policy_crash_and_the_way_clear(family, folder, policy, judge):
    file = folder / f"{family}_01.yaml"
    scene, hulls = load_scene(file), judge.Judge(yaml.safe_load(file.read_text()))
    world, random = build_world(gen3_lite(), scene.obstacles), np.random.default_rng(0)
    assert len(scene.trials) == 5
    for start in scene.trials:
        assert np.abs(start - scene.start).max() <= scene.start_spread + 1e-9
        assert hulls.clearance(start)[0] > 0.02
        motion = policy_alone(MujocoArm((), SimSettings()), situation_of(scene, policy, Settings()), start)
        assert any(hulls.clearance(pose)[0] <= 0 for pose in motion.poses[::2])
    way = find_way(world, scene.trials[0], PointTask(scene.goal).end_poses(world, WAY_GAP, random), WAY_GAP, random)
    assert (way[0] == scene.trials[0]).all()
    verdict = hulls(np.arange(len(way), dtype=float), way)
    assert verdict.error < 0.002 and verdict.clearance > 0.005


def test_no_way_is_found_into_a_closed_box(folder):
    scene, random = load_scene(folder / "ball_01.yaml"), np.random.default_rng(0)
    ends = PointTask(scene.goal).end_poses(build_world(gen3_lite()), WAY_GAP, random)
    closed = build_world(gen3_lite(), [Obstacle("box", "box", scene.goal, np.full(3, 0.1))])
    assert len(ends) and not len(PointTask(scene.goal).end_poses(closed, WAY_GAP, random))
    assert find_way(closed, scene.start, ends, WAY_GAP, random) is None
