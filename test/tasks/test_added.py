"""Added tasks: built in, combined, and a user's own."""

import re
import runpy

import numpy as np
import pytest
import yaml
from command_line import apg, open_scene
from support import POLICY, ROOT, SCENE

from apg_ros.arm.kinematics import tool_position
from apg_ros.arm.robot import gen3_lite
from apg_ros.arm.world import build_world
from apg_ros.backends.mujoco_arm import MujocoArm
from apg_ros.bench.scenes import generate
from apg_ros.errors import InputError
from apg_ros.files.motion import Motion
from apg_ros.files.scene import load_scene
from apg_ros.reach.situation import situation_of
from apg_ros.ros.system import running, simulation
from apg_ros.runtime.lockstep import policy_alone
from apg_ros.settings import Settings, SimSettings, TaskSettings
from apg_ros.tasks.added import added_cost

EXAMPLE = ROOT / "examples/keep_high.yaml"
HOME = [0, -0.28, 1.309, 0, -1.047, 0]
GOAL = [0.3, -0.3, 0.25]
MEASURES = runpy.run_path(str(ROOT / "tools/measure_tasks.py"))
ALL = {
    "upright_axis": MEASURES["up_in_tool"](np.array([HOME], float))[0].tolist(),
    "zone_position": GOAL,
    "zone_size": [0.3, 0.3, 0.3],
}


def before_and_after(scene, folder, bounded=False):
    """The policy's own motion, and that of the adapter as saved and loaded again. The first fails if ``bounded``."""
    assert apg("run", scene, folder / "before") == (1 if bounded else 0)
    assert apg("adapt", scene, folder / "after") == 0
    assert apg("run", scene, folder / "after", "--adapter", folder / "after") == 0
    files = (folder / name / "trials/trial_0001.csv" for name in ("before", "after"))
    return [Motion(poses=list(np.loadtxt(file, delimiter=",", skiprows=1)[:, 1:7].copy())) for file in files]


@pytest.mark.parametrize(
    "names", [["upright"], ["slow_zone"], ["smooth"], ["upright", "slow_zone", "smooth"]], ids="+".join
)
def test_each_task_cuts_its_measure_fivefold_or_to_its_bound(tmp_path, names):
    ball = {"shape": "sphere", "position": [0.5, -0.1, 0.3], "radius": 0.06}
    scene = {
        "start": HOME,
        "goal": GOAL,
        "obstacles": [ball] * (len(names) > 1),
        "tasks": dict.fromkeys(names, 1) | ALL,
    }
    (tmp_path / "scene.yaml").write_text(yaml.safe_dump(scene))
    motions = before_and_after(tmp_path / "scene.yaml", tmp_path, bounded=names != ["smooth"])
    for name in names:
        measure, bound = MEASURES["TASKS"][name]
        before, after = (measure(motion, TaskSettings(**ALL)) for motion in motions)
        assert after <= max(bound, before / 5) < before


@pytest.mark.parametrize("task", ["smooth", "slow_zone"])
@pytest.mark.parametrize("family", ["shelf", "wall"])
def test_a_task_is_kept_round_obstacles_from_every_start(tmp_path, policy, family, task):
    scene = generate(family, policy, np.random.default_rng(1)) | {"tasks": {task: 1}}
    (tmp_path / "scene.yaml").write_text(yaml.safe_dump(scene))
    assert apg("adapt", tmp_path / "scene.yaml", tmp_path / "out") == 0
    assert apg("run", tmp_path / "scene.yaml", tmp_path / "out", "--adapter", tmp_path / "out") == 0


@pytest.mark.parametrize(
    ("task", "cause"),
    [
        ("upright", r"tilts by [\d.]+ rad, where task.upright_tilt allows 0.1"),
        ("slow_zone", r"moves at [\d.]+ m/s in the slow zone, where task.zone_speed allows 0.1"),
    ],
)
def test_a_bound_that_is_not_kept_is_a_failure(tmp_path, capsys, task, cause):
    scene = open_scene(tmp_path, start=HOME, goal=GOAL, tasks={task: 1} | ALL)
    assert apg("run", scene, tmp_path) == 1
    assert re.search(cause, capsys.readouterr().err)
    assert apg("adapt", scene, tmp_path, "--set", "learner.learn=false") == 1
    assert re.search(cause, capsys.readouterr().err)
    assert not list(tmp_path.glob("episodes/*"))


def shortfall(poses):
    """How far the tool sinks under the worked example's floor, m."""
    tools = tool_position(build_world(gen3_lite()), np.array(poses))[0]
    goal = load_scene(EXAMPLE).goal
    floor = np.minimum(goal[2] + 2 * (np.linalg.norm((tools - goal)[:, :2], axis=1) - 0.02), 0.4)
    return (floor - tools[:, 2]).max()


def test_the_worked_example_is_in_the_docs_and_works(tmp_path):
    for file in EXAMPLE, EXAMPLE.with_suffix(".py"):
        assert file.read_text() in (ROOT / "docs/tasks.md").read_text()
    before, after = (shortfall(motion.poses) for motion in before_and_after(EXAMPLE, tmp_path))
    assert after < before / 5


def test_the_nodes_take_a_scenes_task_and_report_a_bad_cost_set_live(probe, policy, tmp_path):
    (tmp_path / "costs.py").write_text("def broken(arm):\n    return arm.tool_position[:, 0] * float('nan')\n")
    with running(simulation(EXAMPLE, POLICY, send_goal=False), probe.namespace):
        probe.wait_for(lambda: probe.says("waiting: no goal"), 120)  # a goal would age while the nodes start
        assert probe.call("scene_publisher/send_goal").success
        probe.wait_for(lambda: probe.status == "arrived", 120)
        scene = load_scene(EXAMPLE)
        alone = policy_alone(MujocoArm((), SimSettings()), situation_of(scene, policy, Settings()), scene.start)
        assert shortfall(probe.motion()[1]) < shortfall(alone.poses) / 3
        assert probe.set("apg_adapter", "task.custom", f"{tmp_path}/costs.py:broken").successful
        assert probe.call("scene_publisher/send_goal").success
        probe.wait_for(lambda: "costs.py:broken' gave NaN" in probe.diagnostics()[-1])
        reports = [
            status for _, report in probe.heard["/diagnostics"] for status in report.status if "NaN" in status.message
        ]
        assert {value.key: value.value for value in reports[-1].values}["detours"] != "0"


def test_the_gradient_through_the_kinematics_matches_finite_differences(tmp_path):
    (tmp_path / "all.py").write_text(
        "def cost(arm):\n"
        "    parts = [value.flatten(1) for value in vars(arm).values() if value.dim() > 1]\n"
        "    return sum((part.cumsum(dim=1) / 3).sin().sum(dim=1) for part in parts)\n"
    )
    settings = TaskSettings(custom=f"{tmp_path}/all.py:cost")
    world = build_world(gen3_lite())
    random = np.random.default_rng(0)
    joints, direction = random.normal(size=(2, 4, 20, 6))
    more, less = (added_cost(world, np.zeros(3), settings, joints + step * direction)[0] for step in (0.005, -0.005))
    slopes = added_cost(world, np.zeros(3), settings, joints)[1]
    assert (slopes * direction).sum(axis=(0, 2)) == pytest.approx((more - less) / 0.01, abs=0.01)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("arm.tool_position[:, 2] / 0 * 0", "gave NaN"),
        ("arm.tool_position[:, 2].detach()", "has no gradient"),
        ("(arm.tool_position[:, 2] < 0.3).float()", "has no gradient"),
        ("(0 * arm.tool_position[:, 2]).sqrt()", "has a NaN gradient"),
        ("arm.tool_position.sum()", "must give one number for each"),
        ("arm.tool", "failed: AttributeError"),
    ],
)
def test_a_bad_cost_is_named_and_the_last_adapter_stays(tmp_path, capsys, body, message):
    (tmp_path / "mine.py").write_text(f"def bad(arm):\n    return {body}\n")
    assert apg("adapt", open_scene(tmp_path), tmp_path) == 0
    last = (tmp_path / "adapter.safetensors").read_bytes()
    assert apg("adapt", EXAMPLE, tmp_path, "--set", f"task.custom={tmp_path}/mine.py:bad") == 2
    assert f"mine.py:bad' {message}" in capsys.readouterr().err
    assert (tmp_path / "adapter.safetensors").read_bytes() == last


@pytest.mark.parametrize(
    ("tasks", "message"),
    [
        ("{uprigth: 1}", "tasks: unknown key 'uprigth'; did you mean 'upright'?"),
        ("{upright_tilt: 5}", "tasks.upright_tilt: must be a number from 0.01 to 1.5 rad, not 5"),
        ("{custom: mine.py}", "tasks.custom: must be module:function"),
    ],
)
def test_a_bad_task_is_refused_by_file_and_key(tmp_path, tasks, message):
    (tmp_path / "scene.yaml").write_text(f"{SCENE.read_text()}tasks: {tasks}\n")
    with pytest.raises(InputError, match=re.escape(f"scene.yaml: {message}")):
        load_scene(tmp_path / "scene.yaml")
