"""Formats, observations and actions: however a policy is dressed, the arm moves the same."""

import re
import subprocess
import sys

import numpy as np
import pytest
from plant import Plant
from policies import DATA, Dress, linear_policy, policy_file, python_policy, save_model
from support import POLICY

from apg_ros.arm.kinematics import pose_links
from apg_ros.arm.robot import gen3_lite
from apg_ros.arm.rotations import quaternion_from_rotation, rotation_from_quaternion
from apg_ros.dynamics.model import nominal_fit, response_of
from apg_ros.dynamics.response import SENT, at_rest
from apg_ros.errors import InputError
from apg_ros.files.scene import Scene
from apg_ros.policy.policy import Goal, Policy
from apg_ros.reach.forecast import forecast
from apg_ros.reach.nominal import NominalController
from apg_ros.reach.situation import situation_of
from apg_ros.runtime.lockstep import policy_alone, reach, without_learning
from apg_ros.runtime.stepped import SteppedLoop
from apg_ros.settings import Settings

RANDOM = np.random.default_rng(0)
FIRST = RANDOM.normal(0, 0.3, (15, 16))
SECOND = RANDOM.normal(0, 0.15, (16, 6))
HOME = np.array([0, -0.28, 1.309, 0.2, -1.047, 0])
GOAL = Goal(np.array([0.3, -0.3, 0.3]), np.array([0.0, 1, 0, 0]))
ORDER = [2, 0, 1, 5, 3, 4]


def situation(file):
    return situation_of(Scene(HOME, GOAL.position), Policy(file), Settings())


def motion(file):
    return np.array(policy_alone(Plant(), situation(file), HOME, 3.0).poses)


def tool_frame(pose):
    frames = np.zeros((7, 3, 4))
    pose_links(gen3_lite().origins, pose, frames)
    return frames[-1], frames[-1] @ np.vstack([gen3_lite().tool, [0, 0, 0, 1]])


@pytest.mark.parametrize(
    ("model_format", "options", "batched"),
    [
        ("onnx", {"rows": 1}, False),
        ("torchscript", {}, True),
        ("torchscript", {"name": "cuda"}, True),
        ("torchscript", {"name": "training"}, True),  # saved with its dropout still on
        ("stable_baselines3", {}, True),
        ("stable_baselines3", {"parts": {"arm": slice(12), "goal": slice(12, None)}}, True),
        ("python", {}, True),
        ("python", {"flat": True}, False),
    ],
)
def test_every_format_gives_the_same_motion(tmp_path, model_format, options, batched):
    plain = Dress(tmp_path / "plain", FIRST, SECOND).onnx()
    other = getattr(Dress(tmp_path / "other", FIRST, SECOND), model_format)(**options)
    assert np.ptp(motion(plain), axis=0).max() > 0.3
    assert motion(other) == pytest.approx(motion(plain), abs=1e-5)
    assert Policy(other).batched == batched
    states = at_rest(HOME + np.linspace(0, 0.3, 3)[:, None])
    response = response_of(nominal_fit(gen3_lite()))
    paths = [forecast(situation(file), response, None, states, False, 1.0).paths for file in (plain, other)]
    assert paths[1] == pytest.approx(paths[0], abs=1e-5)


def test_torchscript_is_never_optimised_in_a_control_tick(tmp_path):
    import torch

    policy = Policy(Dress(tmp_path, FIRST, SECOND).torchscript())
    policy.act(HOME[None], HOME[None], GOAL, HOME[None])
    assert "prim::CallMethod" in str(torch.jit.last_executed_optimized_graph())  # the optimiser would inline these


def test_another_joint_order_with_scales_gives_the_same_motion(tmp_path):
    scale = np.array([1, -2, 0.5, 3, 1, -1])
    first = np.vstack([FIRST[12:], FIRST[6:12][ORDER] / 0.05, FIRST[:6][ORDER]])
    dressed = Dress(
        tmp_path / "dressed",
        first,
        SECOND[:, ORDER] / scale,
        joints=[f"joint_{index + 1}" for index in ORDER],
        observation=["goal_position", "joint_velocity", "joint_position"],
        observation_scale={"joint_velocity": 0.05},
        action_scale=scale.tolist(),
    )
    assert motion(dressed.onnx()) == pytest.approx(motion(Dress(tmp_path / "plain", FIRST, SECOND).onnx()), abs=1e-5)


def test_position_targets_about_a_default_pose_give_the_same_motion(tmp_path):
    source = f"""
FIRST, SECOND, DEFAULT = np.array({FIRST.tolist()}), np.array({SECOND.tolist()}), np.array({HOME.tolist()})
def act(x):
    velocity = np.tanh(np.hstack([x[:, :6] + DEFAULT, x[:, 6:15]]) @ FIRST) @ SECOND
    return (x[:, :6] + velocity / 3) / 0.5
"""
    observation = ["joint_position_rel", "joint_velocity", "goal_position", "goal_orientation_wxyz", "last_action"]
    keys = {"action": "joint_position_rel", "default_position": HOME.tolist(), "action_scale": 0.5, "position_gain": 3}
    dressed = python_policy(tmp_path, source, observation=observation, **keys)
    assert motion(dressed) == pytest.approx(motion(Dress(tmp_path / "plain", FIRST, SECOND).onnx()), abs=1e-5)


@pytest.mark.parametrize(("action", "width"), [("tool_velocity", 3), ("tool_twist", 6)])
def test_a_tool_action_moves_the_tool_as_it_says(tmp_path, action, width):
    keys = {"action": action, "action_scale": 0.1, "joints": [f"joint_{index + 1}" for index in ORDER]}
    policy = Policy(linear_policy(tmp_path, np.zeros((15, width)), **keys))
    wanted = np.linspace(1, -0.5, width)
    pose = np.array([[0.1, -0.3, 1.5, 0.9, -1.1, 0.3]])
    command = policy.command(wanted[None], pose)
    before = tool_frame(pose[0])[1]
    after = tool_frame(pose[0] + 1e-6 * command[0])[1]
    turn = (after[:, :3] @ before[:, :3].T)[[2, 0, 1], [1, 2, 0]]
    moved = np.r_[after[:, 3] - before[:, 3], turn][:width] / 1e-6
    assert moved == pytest.approx(0.1 * wanted, abs=0.015)  # the damping costs a little
    assert policy.action_for(command, pose)[0] == pytest.approx(moved / 0.1, abs=1e-4)
    assert np.abs(policy.command(100 * wanted[None], pose) / gen3_lite().speed_limit).max() == pytest.approx(1)


def seen(folder, observation, width, position, goal, **keys):
    """What a model is given for one observation, with the first joint turning at 1 rad/s."""
    policy = Policy(linear_policy(folder, np.eye(width, 6), observation=[observation], **keys))
    return policy.act(position[None], np.eye(1, 6), goal, np.zeros((1, 6)))[0, :width]


def test_the_model_is_told_of_the_tool_and_the_goal(tmp_path):
    tool = tool_frame(HOME)[1][:, 3]
    goal = Goal(GOAL.position, np.array([0.1, 0.7, 0.5, 0.5]))
    for name, expected in {
        "tool_position": tool,
        "tool_velocity": np.cross([0, 0, 1], tool),
        "goal_position_rel": goal.position - tool,
        "goal_orientation_xyzw": [0.7, 0.5, 0.5, 0.1],
    }.items():
        assert seen(tmp_path, name, len(expected), HOME, goal) == pytest.approx(expected, abs=1e-4)
    assert seen(tmp_path, "joint_position", 6, HOME, goal, action_clip=1) == pytest.approx(HOME.clip(-1, 1))


def test_a_policy_that_aims_the_flange_is_given_the_flange_pose_that_puts_the_tool_at_the_goal(tmp_path):
    flange, tool = tool_frame(HOME + 0.3)
    goal = Goal(tool[:, 3], quaternion_from_rotation(tool[:, :3]))
    keys = {"goal_link": "end_effector_link"}
    assert seen(tmp_path, "goal_position", 3, HOME, goal, **keys) == pytest.approx(flange[:, 3], abs=1e-4)
    turn = rotation_from_quaternion(seen(tmp_path, "goal_orientation_wxyz", 4, HOME, goal, **keys))
    assert turn == pytest.approx(flange[:, :3], abs=1e-4)


@pytest.mark.parametrize("rate", [10, 30, 100])
def test_memory_steps_at_the_policy_rate_and_is_cleared_for_each_reach(tmp_path, rate):
    counting = python_policy(tmp_path, "def act(x): return x + 0.002", observation=["last_action"], rate=rate)
    counter = situation(counting)
    arm = Plant()
    assert policy_alone(arm, counter, HOME, 1.025).commands[-1] == pytest.approx(0.002 * (rate + 1), abs=1e-6)
    loop = SteppedLoop(counter.policy, without_learning(counter.settings))
    first, second = (
        reach(arm, loop, counter, HOME, nominal=NominalController(None), longest=2).poses[:40] for _ in range(2)
    )
    assert np.array(first) == pytest.approx(np.array(second))
    foreseen = forecast(counter, loop.controller.monitor.response, None, at_rest(HOME[None]), patience=1.0).paths[:, 0]
    assert foreseen[:10] == pytest.approx(np.array(first[::4]), abs=0.004)


def test_a_policy_that_takes_over_a_moving_arm_remembers_what_was_commanded(tmp_path):
    echo = situation(linear_policy(tmp_path, np.eye(6), observation=["last_action"], action_scale=0.5))
    states = at_rest(np.array([HOME, HOME]))
    states[1, SENT] = 0.2
    assert NominalController(None, 2).command(echo, None, states, None) == pytest.approx(states[:, SENT])


def test_a_function_that_mixes_rows_is_called_one_state_at_a_time(tmp_path):
    policy = Policy(python_policy(tmp_path, "def act(x): return x[:, :6] / np.linalg.norm(x[:, :6] + 1)"))
    poses = np.array([HOME, -HOME])
    assert policy.act(poses, poses, GOAL, poses) == pytest.approx(poses / np.linalg.norm(poses + 1, axis=1)[:, None])


def test_code_runs_only_when_the_file_names_its_format(tmp_path):
    source = f"open({str(tmp_path / 'ran')!r}, 'w').close()\ndef act(x): return x[:, :6]"
    with pytest.raises(InputError, match="add 'format: python'"):
        Policy(python_policy(tmp_path, source, format=None))
    assert not (tmp_path / "ran").exists()
    for model, name in ("policy.pt", "torchscript"), ("ppo.zip", "stable_baselines3"):
        with pytest.raises(InputError, match=f"add 'format: {name}'"):
            Policy(policy_file(tmp_path, model=model))
    Policy(python_policy(tmp_path, source))
    assert (tmp_path / "ran").exists()


def test_a_hidden_state_that_is_not_declared_is_refused(tmp_path):
    nodes = [("Add", ["x", "h_in"], ["sum"]), ("MatMul", ["sum", "weights"], ["y"])]
    save_model(tmp_path, nodes, inputs=["x", "h_in"], weights=np.zeros((15, 6)))
    for keys in {"format": "torchscript", "model": str(DATA / "torchscript/recurrent.pt")}, {"model": "model.onnx"}:
        with pytest.raises(InputError, match=r"hidden state.*'memory"):
            Policy(policy_file(tmp_path, **keys))


@pytest.mark.parametrize(
    ("source", "keys", "message"),
    [
        ("def act(x): return np.random.rand(len(x), 6)", {}, "answers the same input differently"),
        ("def act(x): raise KeyError('goal')", {}, "failed on 15 float32 inputs: KeyError: 'goal'"),
        ("def act(x): return None", {}, "must give 6 numbers"),
        ("raise SystemExit(3)", {}, "cannot be loaded in the format 'python': SystemExit"),
        ("", {}, "has no attribute 'act'"),
        ("", {"model": "reach.py"}, "must be an import path"),
        ("", {"model": "yaml.py:load"}, "its name is taken by"),
        ("", {"format": "pytorch"}, "format: unknown value 'pytorch'"),
        ("", {"format": "torchscript", "model": "policy.yaml"}, "cannot be loaded in the format 'torchscript'"),
        ("", {"format": "stable_baselines3", "model": "policy.yaml"}, "cannot be loaded in the format 'stable_"),
        ("", {"normalizer": "stats.pkl"}, "normalizer: only has a meaning with 'format: stable_baselines3'"),
        ("", {"unique_quaternion": True}, "unique_quaternion: only has a meaning with"),
        ("", {"format": "topic"}, "the key 'topic' is missing"),
        ("", {"format": "topic", "topic": "my policy"}, "topic: must be the name of a ROS topic"),
        ("", {"action_scale": [1, 1, 0, 1, 1, 1]}, "action_scale: must be numbers from"),
        ("", {"observation_scale": {"tool_velocity": 2}}, "unknown key 'tool_velocity'"),
    ],
)
def test_a_bad_model_is_refused_with_its_cause(tmp_path, source, keys, message):
    with pytest.raises(InputError, match=f"policy.yaml: .*{re.escape(message)}"):
        Policy(python_policy(tmp_path, source, **keys))


def test_an_onnx_policy_does_not_load_torch():
    script = (
        "import sys, pathlib; from apg_ros.policy.policy import Policy; "
        f"Policy(pathlib.Path({str(POLICY)!r})); sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
