"""A cell that meshes, URDFs and MoveIt's scenes describe is worked in as one of boxes is, judged against the boxes."""

import re

import numpy as np
import pytest
import trimesh
import yaml
from command_line import apg, verdicts
from meshes import boards, damaged, gaps, save, scene_text, subdivided, union
from support import JOB, POLICY, ROOT, SHARED, require

from apg_ros import Adapter
from apg_ros.arm.obstacle import parts_of
from apg_ros.arm.packed import alike
from apg_ros.arm.robot import TICK
from apg_ros.backends.mujoco_arm import MujocoArm
from apg_ros.files.scene import load_scene
from apg_ros.settings import SimSettings

pytestmark = pytest.mark.filterwarnings("ignore:Setting the shape", "ignore:the matrix subclass")  # pycollada's

CELL = ROOT / "examples/cell.yaml"
URDF = """<robot name="cell"><link name="shelf"><collision><geometry>
<mesh filename="shelf.dae" scale="0.001 0.001 0.001"/></geometry></collision></link></robot>"""


def as_mesh(folder, shelf):
    save(folder / "shelf.stl", subdivided(union(shelf), 5000))
    return {"obstacles": [{"name": "shelf", "shape": "mesh", "file": "shelf.stl"}]}


def as_moveit_scene(folder, shelf):
    (folder / "cell.scene").write_text(scene_text("shelf", union(shelf)))
    return {"obstacles": None, "obstacles_from": ["cell.scene"]}


def as_urdf(folder, shelf):
    save(folder / "shelf.dae", 1000 * damaged(boards(shelf), np.random.default_rng(0)))
    (folder / "cell.urdf").write_text(URDF)
    return {"obstacles": None, "obstacles_from": ["cell.urdf"]}


@pytest.mark.parametrize("describe", [as_mesh, as_moveit_scene, as_urdf])
def test_a_benchmark_s_shelf_is_reached_into(judge, tmp_path, describe):
    original = SHARED / "bench/scenes/shelf_01.yaml"
    require(original.exists(), "the scenes, in ../shared")
    keys = yaml.safe_load(original.read_text())
    scene = tmp_path / "scene.yaml"
    scene.write_text(yaml.safe_dump(keys | describe(tmp_path, keys["obstacles"])))
    policy = SHARED / "bench/policy/reach.yaml"
    assert apg("adapt", scene, tmp_path / "out", policy=policy) == 0
    assert apg("run", scene, tmp_path / "out", "--adapter", tmp_path / "out", policy=policy) == 0
    assert [verdict.solved for verdict in verdicts(judge, original, tmp_path / "out/trials")] == [True] * 5


def cell_with(folder, **changes):
    """The sample cell, with its cup as a mesh that takes several boxes."""
    keys = yaml.safe_load(CELL.read_text())
    save(folder / "cup.ply", np.array(trimesh.creation.cylinder(0.026, 0.12).triangles))
    cup = {"name": "cup", "shape": "mesh", "file": "cup.ply", "position": [0.3, -0.42, 0.06]}
    obstacles = [keys["obstacles"][0] | {"file": str(CELL.with_name("rack.obj"))}, cup]
    (folder / "scene.yaml").write_text(yaml.safe_dump(keys | {"obstacles": obstacles, "obstacles_from": []} | changes))
    return folder / "scene.yaml"


def test_the_sample_cell_has_the_sample_job_s_cup_and_divider():
    *rack, cup, divider = load_scene(CELL).obstacles
    assert alike([cup, divider], load_scene(JOB).obstacles[:2], 1e-9)
    assert {part.whole for part in rack} == {"rack"} and gaps(rack, np.array([0.38, 0.38, 0.25])) > 0.09


def test_a_mesh_is_grasped_whole_and_a_goal_too_high_over_its_board_is_explained(tmp_path, capsys):
    grasp, place, _ = yaml.safe_load(CELL.read_text())["steps"]
    assert len(parts_of("cup", load_scene(cell_with(tmp_path, steps=[{"goal": [0.3, 0, 0.3]}])).obstacles)) > 1
    scene = cell_with(tmp_path, steps=[grasp, place | {"goal": [0.355, 0.355, 0.26]}])
    assert apg("adapt", scene, tmp_path / "out") == 1
    assert re.search(r"mm above the top of 'rack \(part \d\)'; .* z = 0.21", capsys.readouterr().err)


def test_an_adapter_that_is_told_of_meshes_moves_all_parts_of_the_cup(tmp_path):
    keys = yaml.safe_load(cell_with(tmp_path).read_text())
    rack, cup = keys["obstacles"]
    truth = load_scene(JOB)
    arm = MujocoArm(truth.obstacles, SimSettings())
    arm.reset(truth.start)
    with Adapter(POLICY, blocking=True) as adapter:
        divider = yaml.safe_load(JOB.read_text())["obstacles"][1]
        adapter.set_obstacles([rack, cup | {"file": str(tmp_path / "cup.ply")}, divider])
        job = adapter.run(keys["steps"][:2])
        while not job.done():
            reading = arm.read()
            assert not reading.contacts and reading.time < 100
            arm.command(adapter.step(reading.position, reading.velocity, reading.closure))
            if adapter.gripper_command is not None:
                arm.grip(adapter.gripper_command)
            arm.advance(TICK)
    assert job.result().reason == "the object is set down"
    assert arm.gripper.obstacles[0].position == pytest.approx([0.355, 0.355, 0.181], abs=0.002)
