"""Scene, policy and parameter files: as people really write them, and as they get them wrong."""

import re

import numpy as np
import pytest
import yaml
from policies import linear_policy
from support import ROOT, SCENE

from apg_ros.errors import InputError
from apg_ros.files.parameters import configure, read_parameter_file
from apg_ros.files.policy import Goal, Policy
from apg_ros.files.scene import load_scene
from apg_ros.settings import Configuration

CLEAN = """start: [0, -0.28, 1.309, 0, -1.047, 0]
start_spread: 0.15
goal: [0.3, -0.3, 0.3]
obstacles:
- name: ball
  shape: sphere
  position: [0.4, -0.1, 0.3]
  radius: 0.05
- name: box
  shape: box
  position: [0.1, 0.5, 0.1]
  size: [0.1, 0.2, 0.1]
  rpy: [0, 0, 1]
"""
GOAL = Goal(np.array([0.3, -0.3, 0.3]), np.array([0.0, 1.0, 0.0, 0.0]))


def scene_from(folder, content):
    (folder / "scene.yaml").write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_scene(folder / "scene.yaml")


@pytest.mark.parametrize(
    "variant",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("0.15", "15e-2").replace("0.05", "5E-2").replace("0.3,", ".3,").replace("-0.28", "-.28"),
        CLEAN.replace("[0, 0, 1]", "[0.0, +0, 1.]") + "trials:\n",
        "# größer\n---\n" + CLEAN,
    ],
    ids=["bom", "utf-16", "crlf", "exponents", "signs", "comment"],
)
def test_a_scene_means_the_same_however_it_is_saved(tmp_path, variant):
    assert repr(scene_from(tmp_path, variant)) == repr(scene_from(tmp_path, CLEAN))


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("obstacles:", "obstacle:", "unknown key 'obstacle'; did you mean 'obstacles'?"),
        ("radius:", "raduis:", "obstacles[0]: unknown key 'raduis'; did you mean 'radius'?"),
        (
            "-0.28, 1.309, 0, -1.047",
            "-16, 75, 0, -60",
            "start: must be in radians (these look like degrees), not [0, -16",
        ),
        ("1.309", "3.0", "start: joint_3 is at 3, past its limit"),
        ("[0, 0, 1]", "[0, 0, 90]", "obstacles[1].rpy: must be in radians"),
        ("[0.3, -0.3, 0.3]", "[300, -300, 300]", "goal: must be in metres"),
        ("[0.3, -0.3, 0.3]", "[0,3, -0,3, 0,3]", "goal: must be a list of 3 numbers"),
        ("[0.3, -0.3, 0.3]", "[0.3, .nan, 0.3]", "goal: must be a list of 3 numbers, not [0.3, nan"),
        ("0.05", "50", "obstacles[0].radius: must be in metres"),
        ("0.05", "-0.05", "obstacles[0].radius: must be a positive length, not -0.05"),
        ("0.05", "5 cm", "obstacles[0].radius: must be a number, not '5 cm'"),
        ("[0.1, 0.2, 0.1]", "[0.1, -0.2, 0.1]", "obstacles[1].size: must be three positive lengths"),
        ("shape: sphere", "shape: cone", "obstacles[0].shape: unknown value 'cone'"),
        ("shape: sphere", "shape: cylinder", "obstacles[0]: the key 'height' is missing"),
        ("[0.4, -0.1, 0.3]", "[0.42, 0.15, 0.45]", "and 'ball' are in contact"),
        ("start_spread: 0.15", "start_spread: 9", "start_spread: must be from 0 to 1 rad, not 9"),
        ("start_spread: 0.15", "obstacles: []", "line 4: not valid YAML: 'obstacles' is given twice"),
        ("  radius", "\tradius", "line 8: not valid YAML"),
        (CLEAN, "", "must be a mapping"),
        (CLEAN, CLEAN + "#" * 3_000_000, "larger than the limit"),
    ],
    ids=lambda text: text[:24],
)
def test_a_bad_scene_is_refused_by_file_and_key(tmp_path, right, wrong, message):
    with pytest.raises(InputError, match=f"scene.yaml: .*{re.escape(message)}"):
        scene_from(tmp_path, CLEAN.replace(right, wrong))


def test_learning_never_reads_the_trials(tmp_path):
    (tmp_path / "scene.yaml").write_text(CLEAN + "trials: [nonsense]")
    assert load_scene(tmp_path / "scene.yaml", with_trials=False).trials == ()
    assert len(load_scene(SCENE).trials) == 5


def test_the_policy_file_says_what_goes_in_and_what_comes_out(tmp_path):
    """The model passes on its first input, less its last action, and speaks of the joints in its own order."""
    weights = np.vstack([np.eye(6), np.zeros((4, 6)), -np.eye(6)])
    order, default = [2, 0, 1, 5, 3, 4], np.array([0.1, 0.2, 0.3, 0.4, 0.5, 0.6])
    policy = Policy(
        linear_policy(
            tmp_path,
            weights,
            rows=1,
            joints=[f"joint_{index + 1}" for index in order],
            observation=["joint_position_rel", "goal_orientation_wxyz", "last_action"],
            action="joint_position_rel",
            default_position=default[order].tolist(),
            action_scale=0.5,
            position_gain=3,
        )
    )
    position, velocity, last = np.random.default_rng(0).normal(size=(3, 4, 6))
    action = policy.act(position, velocity, GOAL, last)
    command = policy.command(action, position)
    assert action == pytest.approx(position - default - last, abs=1e-5)
    assert command == pytest.approx(3 * (default + 0.5 * action - position))
    assert policy.action_for(command, position) == pytest.approx(action)


@pytest.mark.parametrize(
    ("weights", "keys", "message"),
    [
        (np.zeros((18, 6)), {}, "model: 'model.onnx' takes 18 numbers, but 'observation' lists 15"),
        (np.zeros((15, 7)), {}, "model: 'model.onnx' must give 6 numbers"),
        (np.full((15, 6), np.nan), {}, "model: 'model.onnx' gave NaN"),
        (np.zeros((15, 6)), {"model": "gone.onnx"}, "model: cannot read 'gone.onnx'"),
        (np.zeros((15, 6)), {"model": "policy.yaml"}, "model: 'policy.yaml' is not an ONNX model"),
        (np.zeros((15, 6)), {"observation": ["joint_positions"]}, "did you mean 'joint_position'?"),
        (np.zeros((15, 6)), {"joints": ["joint_1"] * 6}, "joints: must be the Gen3 Lite's six joints"),
        (np.zeros((15, 6)), {"action": "joint_position_rel"}, "the key 'default_position' is missing"),
        (np.zeros((15, 6)), {"rate": 0}, "rate: must be from 1 to 1000 Hz, not 0"),
    ],
)
def test_a_bad_policy_is_refused_by_file_and_key(tmp_path, weights, keys, message):
    with pytest.raises(InputError, match=f"policy.yaml: .*{re.escape(message)}"):
        Policy(linear_policy(tmp_path, weights, **keys))


def test_parameters_are_set_as_people_type_them():
    configuration = configure(
        ["sim.gain=1", "guard.margin=1e-2", "koopman.learn=False", "cell.tool_size:=[0.1, 0, 0.2]"]
    )
    assert (configuration.sim.gain, configuration.settings.guard.margin) == (1.0, 0.01)
    assert configuration.settings.koopman.learn is False
    assert configuration.settings.cell.tool_size == (0.1, 0.0, 0.2)


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("sim.dealy=0.1", "did you mean 'sim.delay'?"),
        ("sim.delay=75", "sim.delay must be a number from 0 to 0.25 s, not 75"),
        ("guard.margin=.nan", "not nan"),
        ("learner.batch=2.5", "must be a whole number"),
        ("koopman.learn=maybe", "must be true or false, not 'maybe'"),
        ("reach.goal_orientation=[0, 0, 0, 0]", "must have length 1"),
        ("sim.delay", "--set takes NAME=VALUE"),
    ],
)
def test_a_bad_parameter_is_refused_with_the_reason(assignment, message):
    with pytest.raises(InputError, match=re.escape(message)):
        configure([assignment])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("/**: {ros_parameters: {enabled: true}}", "did you mean 'ros__parameters'"),
        ("/sim/apg_adaptor: {ros__parameters: {enabled: true}}", "did you mean 'apg_adapter'"),
        ("guard: {margin: 0.02}", "guard.margin: parameters must stand under a node's name"),
        ("/**: {ros__parameters: {guard: {margin: }}}", "guard.margin: has no value"),
        ("/**:\n\tros__parameters:", "line 2: .*Indent with spaces"),
        ("ros__parameters: {enabled: true}", "must stand under a node's name"),
        ("/**: {ros__parameters: {enabled: true, enabled: false}}", "'enabled' is given twice"),
    ],
)
def test_a_slip_in_a_parameter_file_s_layout_is_named(tmp_path, text, message):
    (tmp_path / "params.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        read_parameter_file(tmp_path / "params.yaml", "apg_adapter")


def test_other_nodes_may_share_a_parameter_file(tmp_path):
    text = "sim: {apg_adapter_2: {ros__parameters: {a: [1, 2]}}, rviz2: {ros__parameters: {b: [x, y]}}}"
    (tmp_path / "params.yaml").write_text(text)
    assert repr(read_parameter_file(tmp_path / "params.yaml", "apg_adapter")) == repr(yaml.safe_load(text))


def test_the_shipped_parameter_file_holds_the_defaults():
    text = (ROOT / "config/parameters.yaml").read_text()
    assert text == Configuration().as_parameter_file(), "run: apg parameters > config/parameters.yaml"
    groups = yaml.safe_load(text)["/**"]["ros__parameters"]
    values = {f"{group}.{key}": value for group, keys in groups.items() for key, value in keys.items()}
    assert Configuration().changed(values) == Configuration()
