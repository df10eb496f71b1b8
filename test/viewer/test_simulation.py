"""The system behind ``apg play``, stepped as fast as its learner allows, and what is drawn of it."""

import time
from dataclasses import replace

import numpy as np
import pytest
import trimesh
from support import JOB, ROOT, SCENE

from apg_ros.arm.kinematics import tool_position
from apg_ros.arm.obstacle import Obstacle
from apg_ros.arm.packed import alike
from apg_ros.arm.robot import TICK, gen3_lite
from apg_ros.arm.rotations import rotation_from_rpy
from apg_ros.arm.world import build_world
from apg_ros.cli.play import read_setup
from apg_ros.errors import InputError
from apg_ros.files.scene import load_scene
from apg_ros.files.steps import step_keys
from apg_ros.reach.warm_up import warm_up
from apg_ros.settings import CellSettings
from apg_ros.viewer.meshes import obstacle_mesh, parts_of
from apg_ros.viewer.nearest import Surroundings
from apg_ros.viewer.scene_file import scene_text
from apg_ros.viewer.simulation import Simulation

SKILL = ROOT / "examples/polish.yaml"
ROBOT = gen3_lite()
SOLIDS = [("box", [0.1, 0.2, 0.3], 1), ("cylinder", [0.1, 0.1, 0.3], np.pi / 4), ("sphere", [0.2] * 3, np.pi / 6)]


@pytest.fixture(scope="module")
def simulation():
    warm_up()
    simulation = Simulation(read_setup(None, None))
    yield simulation
    simulation.close()


def until(simulation, condition):
    deadline = time.monotonic() + 180
    while not condition(snapshot := simulation.snapshot()):
        assert time.monotonic() < deadline, snapshot.reason
        simulation.tick()
        learning = snapshot.status == "waiting" or "learning" in snapshot.reason
        time.sleep(4 * TICK if learning else 0)  # the learner's time runs on the wall clock
    return snapshot


def ended(simulation):
    return until(simulation, lambda snapshot: snapshot.status in ("arrived", "blocked", "fault"))


def tool(snapshot):
    return tool_position(build_world(ROBOT), snapshot.pose[None].copy())[0][0]


def test_without_adaptation_the_shelf_blocks_the_policy_and_with_it_the_arm_arrives(simulation):
    simulation.load(read_setup(SCENE, None))
    simulation.set_parameters({"reach.authority": 0})
    alone = ended(simulation)
    assert alone.status == "blocked" and np.array_equal(alone.adapted_path, alone.policy_path)
    simulation.set_parameters({"reach.authority": 1})
    adapted = ended(simulation)
    assert adapted.status == "arrived" and len(adapted.costs) > 1
    assert adapted.adapted_path[0] == pytest.approx(alone.policy_path[0], abs=0.005)  # still shown from the start
    assert np.linalg.norm(tool(adapted) - adapted.goal.position) < 0.02


def test_once_stopped_nothing_moves_it_until_it_is_enabled(simulation):
    simulation.load(read_setup(SCENE, None))
    simulation.stop()
    simulation.run_again()
    simulation.move_goal(np.array([0.2, -0.3, 0.3]))
    for _ in range(40):
        simulation.tick()
    assert simulation.snapshot().pose == pytest.approx(simulation.scene().start, abs=1e-4)
    simulation.enable()
    simulation.run_again()
    assert np.linalg.norm(tool(ended(simulation)) - [0.2, -0.3, 0.3]) < 0.02


def test_a_cup_that_is_moved_is_still_picked_up_and_is_shown_in_the_gripper_and_on_the_shelf(simulation):
    simulation.load(read_setup(JOB, None))
    cup = simulation.scene().obstacles[0]
    with pytest.raises(InputError, match="the job needs 'cup'"):
        simulation.set_obstacle("cup", [])
    simulation.set_obstacle("cup", [replace(cup, position=cup.position + np.array([0.03, 0.02, 0]))])
    carrying = until(simulation, lambda snapshot: any(each.held for each in snapshot.obstacles))
    assert "cup" not in carrying.editable
    done = ended(simulation)
    (placed,) = (each for each in done.obstacles if each.name == "cup")
    assert done.status == "arrived" and not placed.held
    assert placed.position[:2] == pytest.approx(done.goal.position[:2], abs=0.02)


def test_another_policy_is_loaded_for_a_skill(simulation):
    simulation.load(read_setup(SKILL, None))
    moving = until(simulation, lambda snapshot: snapshot.status == "moving")
    assert moving.reason == "the adapted policy"
    assert [each.name for each in moving.obstacles] == ["jar"]


@pytest.mark.parametrize("file", [SCENE, JOB, SKILL], ids=lambda file: file.stem)
def test_a_saved_scene_reads_back_the_same(file, tmp_path):
    scene = load_scene(file)
    tilted = rotation_from_rpy([0.3, np.pi / 2, -1])
    more = [Obstacle("no: {a}", shape, np.array([-1.0, 1, 1]), np.array(size), tilted) for shape, size, _ in SOLIDS]
    scene = replace(scene, obstacles=(*scene.obstacles, *more))
    (tmp_path / "cell.yaml").write_text(scene_text(scene, {"task.smooth": 2.0, "task.upright": 0.0}))
    saved = load_scene(tmp_path / "cell.yaml")
    assert alike(saved.obstacles, scene.obstacles, 1e-4)
    assert saved.parameters == {"task.smooth": 2.0}
    for step, original in zip(saved.steps, scene.steps, strict=True):
        assert step_keys(step) == {key: pytest.approx(value, abs=1e-4) for key, value in step_keys(original).items()}


@pytest.mark.parametrize(("shape", "size", "share_of_box"), SOLIDS)
@pytest.mark.parametrize("holding", [False, True])
def test_a_solid_is_drawn_at_its_size_and_the_gap_at_its_width(shape, size, share_of_box, holding):
    pose = load_scene(JOB).start
    beside = tool_position(build_world(ROBOT), pose[None])[0][0] + [0.02, 0, -0.075 - size[2] / 2]
    obstacle = Obstacle("it", shape, beside, np.array(size), rotation_from_rpy([0.2, 0.1, 0.4]))
    assert trimesh.Trimesh(*obstacle_mesh(obstacle)).volume == pytest.approx(share_of_box * np.prod(size), rel=0.04)
    held = [Obstacle("ball", "sphere", np.array([0, 0, 0.025]), np.full(3, 0.06), held=True)] if holding else []
    surroundings = Surroundings(ROBOT, [obstacle, *held], CellSettings(table_height=-1), 0.5)
    gap = surroundings.gap(pose)
    assert gap.between == f"{'the held object' if holding else 'gripper_base_link'} and 'it'"
    assert np.linalg.norm(np.subtract(*surroundings.ends(pose))) == pytest.approx(gap.width, abs=1e-4)


def test_the_arm_is_drawn_no_larger_than_the_guard_takes_it():
    spheres = dict(zip(ROBOT.links, ROBOT.link_spheres, strict=True))
    spheres |= {finger.link: finger.spheres for finger in ROBOT.fingers}
    outside = {}
    for link, _, mesh in parts_of(ROBOT):
        distances = np.linalg.norm(mesh.vertices[:, None] - spheres[link][:, :3], axis=2) - spheres[link][:, 3]
        outside[link] = max(outside.get(link, 0), distances.min(axis=1).max())
    assert outside == dict.fromkeys(spheres, pytest.approx(0, abs=0.005))
