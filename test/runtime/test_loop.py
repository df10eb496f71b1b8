"""One goal seen through, as the adapter's node does it: in lock-step here, and then over the topics."""

import re
import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pytest
from command_line import OPEN, open_scene
from pose_policy import circling_policy, pose_policy
from support import POLICY, ROOT, SCENE, require

from apg_ros.arm.robot import TICK
from apg_ros.backends.mujoco_arm import MujocoArm
from apg_ros.files.scene import Scene, load_scene
from apg_ros.policy.policy import Policy
from apg_ros.reach.situation import situation_of
from apg_ros.ros.system import running, simulation
from apg_ros.runtime.states import NEXT, State
from apg_ros.runtime.stepped import SteppedLoop
from apg_ros.settings import Configuration, Settings, SimSettings

START, GOAL = np.array(OPEN["start"]), np.array(OPEN["goal"])


def see_through(scene, policy, changes=None, at=30, **parameters):
    """The commands of one unbroken motion, and the status and reason after it. ``changes`` come ``at`` that tick."""
    situation = situation_of(scene, policy, Configuration().changed(parameters).settings)
    loop, arm, commands = SteppedLoop(policy, situation.settings), MujocoArm(scene.obstacles, SimSettings()), []
    arm.reset(scene.start)
    loop.inputs.set_obstacles(scene.obstacles, 0.0)
    loop.inputs.set_trouble("obstacles", "")
    loop.set_goal(situation.task)
    for _ in range(4000):
        if changes and len(commands) == at:
            loop.inputs.set_settings(Configuration(situation.settings).changed(changes).settings)
        reading = arm.read()
        command = loop.step((reading.position, reading.velocity))
        if loop.status in ("arrived", "blocked", "fault"):
            break
        if commands and loop.status != "moving":
            break
        if loop.status == "moving":
            commands.append(command)
        arm.command(command)
        arm.advance(TICK)
    return np.array(commands), f"{loop.status}: {loop.reason}"


def test_the_manual_s_table_of_states_is_the_loop_s():
    rows = re.findall(r"^\| `([A-Z]+)` \| `(\w+)` \|.*\|(.*)\|$", (ROOT / "docs/architecture.md").read_text(), re.M)
    table = {name: (status, set(re.findall(r"`([A-Z]+)`", successors))) for name, status, successors in rows}
    assert table == {state.name: (state.status, {each.name for each in NEXT[state]}) for state in State}


@pytest.mark.parametrize("at", [20, 100])
@pytest.mark.parametrize("detour", [False, True], ids=["policy", "detour"])
def test_a_parameter_changed_on_a_good_way_leaves_the_commands_as_they_were(policy, detour, at):
    scene = load_scene(SCENE) if detour else Scene(START, GOAL)
    usual, _ = see_through(scene, policy)
    for changes in {"learner.budget": 50}, {"reach.policy_clearance": 0.2}, {"cost.obstacle": 2, "task.smooth": 1}:
        commands, said = see_through(scene, policy, changes, at)
        assert said == "arrived: at the goal"
        assert commands == pytest.approx(usual)


@pytest.mark.parametrize("changes", [{"reach.speed_scale": 0.15}, {"guard.tool_speed": 0.08}], ids=lambda c: min(c))
def test_a_detour_that_is_slowed_down_carries_on(policy, changes):
    assert see_through(load_scene(SCENE), policy, changes)[1] == "arrived: at the goal"


def test_a_policy_that_never_settles_is_blocked_without_moving(tmp_path):
    commands, said = see_through(Scene(START, GOAL), Policy(circling_policy(tmp_path)))
    assert said.startswith("blocked: the policy never settles")
    assert not commands.any()


def test_a_goal_that_is_reached_with_a_task_s_bound_broken_is_no_arrival(policy):
    _, said = see_through(Scene(START, GOAL), policy, **{"task.slow_zone": 1, "learner.learn": False})
    assert said.startswith("blocked: the tool is at the goal, but the tool moves at")


def test_an_arm_that_sticks_says_where_and_at_what(policy):
    _, said = see_through(load_scene(SCENE), policy, **{"learner.learn": False})
    assert said.startswith("blocked: the arm has stopped making progress")
    assert " mm between gripper_base_link and '" in said


@pytest.mark.parametrize("attains", [False, True])
def test_a_scene_s_orientation_binds_in_the_nodes(probe, tmp_path, attains):
    scene = open_scene(tmp_path, goal_orientation=[0, 0.96, 0.28, 0])
    policy = pose_policy(tmp_path) if attains else POLICY
    with running(simulation(scene, policy, send_goal=False), probe.namespace) as processes:
        probe.meet(*processes)
        assert probe.call("scene_publisher/send_goal").success
        probe.wait_for(lambda: probe.status in ("arrived", "blocked", "fault"))
        assert probe.status == "arrived"
        situation = situation_of(load_scene(scene), Policy(policy), Settings())
        assert situation.at_goal(probe.motion()[1][-1:]).all()
        assert ("moving: the policy alone" in probe.diagnostics()) == attains
        assert "launch again" in probe.set("sim_arm", "cell.table_height", -0.1).reason


def test_the_demo_refuses_as_the_nodes_would_and_leaves_an_adapter_and_a_report(tmp_path):
    require(find_spec("rclpy"), "rclpy; run 'make setup'")
    words = ["demo", "--scene", open_scene(tmp_path), "--policy", circling_policy(tmp_path), "--out", tmp_path]
    done = subprocess.run([sys.executable, "-m", "apg_ros.cli", *words], capture_output=True, text=True, check=False)
    assert done.returncode == 1
    assert done.stderr.startswith("apg: the policy never settles")
    assert "never settles" in (tmp_path / "report.html").read_text()
    assert (tmp_path / "adapter.safetensors").exists()
