"""Scene, policy and parameter files: as people really write them, and as they get them wrong."""

import re

import numpy as np
import pytest
import yaml
from policies import linear_policy
from support import POLICY, ROOT, SCENE

from apg_ros.cli.main import main
from apg_ros.errors import InputError
from apg_ros.files.document import Entry, parse_yaml
from apg_ros.files.parameters import configure, read_parameter_file
from apg_ros.files.scene import load_scene
from apg_ros.policy.policy import Goal, Policy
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
        ("[0.3, -0.3, 0.3]", "[0,3, -0,3, 0,3]", "line 3: goal: '0,3' is ambiguous; write 0.3"),
        ("[0.3, -0.3, 0.3]", "[0,3, 0]", "goal: '0,3' is ambiguous"),
        ("[0.3, -0.3, 0.3]", "[0.3, 0.3]", "goal: must be a list of 3 numbers"),
        ("0.05", "0,05", "radius: must be a number with a decimal point, not '0,05'"),
        ("0.05", "'0.05'", "radius: must be a number without quotes, not '0.05'"),
        ("0.05", "0:05", "radius: must be a number, not '0:05'"),
        ("0.05", "9" * 5000, "radius: must be a number, not inf"),
        ("0.05", "!!bool maybe", "a value does not fit its '!!' tag"),
        ("shape: sphere", "shape: SPHERE", "did you mean 'sphere'?"),
        ("start_spread: ", "start_spread:\xa0", "line 2 has a no-break space"),
        ("  radius", "\xa0\xa0radius", "has a no-break space"),
        (
            "start:",
            "```yaml\nstart:",
            "line 1: not valid YAML: found character that cannot start any token, in '```yaml'",
        ),
        ("[0.3, -0.3, 0.3]", "[0.3, .nan, 0.3]", "goal: must be a list of 3 numbers, not [0.3, nan"),
        ("0.05", "50", "obstacles[0].radius: must be in metres"),
        ("0.05", "-0.05", "obstacles[0].radius: must be a positive length, not -0.05"),
        ("0.05", "5 cm", "obstacles[0].radius: must be a number, not '5 cm'"),
        ("[0.1, 0.2, 0.1]", "[0.1, -0.2, 0.1]", "obstacles[1].size: must be three positive lengths"),
        ("shape: sphere", "shape: cone", "obstacles[0].shape: unknown value 'cone'"),
        ("shape: sphere", "shape: cylinder", "obstacles[0]: the key 'height' is missing"),
        ("[0.4, -0.1, 0.3]", "[0.42, 0.15, 0.45]", "and 'ball' are in contact"),
        ("start_spread: 0.15", "start_spread: 9", "start_spread: must be a number from 0 to 1 rad, not 9"),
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


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("[010, 08, -0_100, 1_000, 0x10, 1e3, 1_000.5]", [10, 8, -100, 1000, 16, 1000.0, 1000.5]),
        ("[1:30, 2024-01-31, 2024-13-45, =]", ["1:30", "2024-01-31", "2024-13-45", "="]),
        ("[[0,1,0], [0,0,1, 0,1,0], [0,0, 1], [0,1, 0.5]]", [[0, 1, 0], [0, 0, 1, 0, 1, 0], [0, 0, 1], [0, 1, 0.5]]),
        ("{no: yes, 1: off}", {"no": True, "1": False}),
    ],
)
def test_a_value_is_read_as_people_mean_it(typed, meant):
    assert repr(parse_yaml(typed, "test")) == repr(meant)


@pytest.mark.parametrize("name", ["no", "ON", "010", "1.10", "1:30", "2024-01-31", "1e3"])
def test_a_name_stays_as_it_was_typed(tmp_path, name):
    (tmp_path / "names.yaml").write_text(f"- &first {{name: {name}}}\n- {{<<: *first}}")
    assert [entry.at("name").text() for entry in Entry.read(tmp_path / "names.yaml").items(2)] == [name, name]


def test_anchors_and_merges_serve_the_largest_scene(tmp_path):
    first = "- &ball {name: ball, shape: sphere, position: &far [2, 2, 2], radius: 0.05, rpy: [0, 0, 1]}\n"
    second = "- &big {<<: *ball, radius: 0.1}\n"
    others = "- {<<: [*big, *ball], position: *far}\n" * 1998
    scene = scene_from(tmp_path, CLEAN.partition("- name")[0] + first + second + others)
    assert [obstacle.size[0] for obstacle in scene.obstacles] == [0.1] + [0.2] * 1999


def doubling(template):
    """Ten levels, each of which names the last one ten times."""
    levels = [f"&a{level} " + template % ", ".join([f"*a{level - 1}"] * 10) for level in range(1, 11)]
    return f"[&a0 {{x: y}}, {', '.join(levels)}]"


BOMBS = {
    "aliases": (doubling("[%s]"), "too large"),
    "merges": (doubling("{<<: [%s]}"), "too large"),
    "long text": (f"[&text {'x' * 50_000}{', *text' * 1000}]", "too large"),
    "nesting": ("[ " * 50_000 + "]" * 50_000, "levels deep"),
    "nested aliases": ("[&a0 x, " + ", ".join(f"&a{n + 1} [*a{n}]" for n in range(2000)) + "]", "levels deep"),
    "loop": ("&loop [*loop]", "stands inside what it names"),
}


@pytest.mark.parametrize("kind", BOMBS)
def test_a_bomb_is_bad_input_wherever_it_stands(tmp_path, capsys, kind):
    (bomb, message), file = BOMBS[kind], tmp_path / "bomb.yaml"
    run = ["run", "--out", tmp_path / "out", "--policy"]
    for text, arguments, key in [
        (CLEAN.replace("ball", bomb), [*run, POLICY, file], "obstacles[0].name"),
        (CLEAN.replace("sphere", bomb), [*run, POLICY, file], "obstacles[0].shape"),
        (f"{CLEAN}tasks: {bomb}", [*run, POLICY, file], "tasks"),
        (f"model: {bomb}", [*run, file, SCENE], "model"),
        ("", [*run, POLICY, SCENE, "--set", f"guard.margin={bomb}"], "guard.margin"),
        (f"seed: {bomb}", ["import-isaac", file, "policy.onnx", "--out", tmp_path / "policy.yaml"], "seed"),
    ]:
        file.write_text(text)
        assert main(list(map(str, arguments))) == 2
        said = capsys.readouterr().err
        assert key in said and message in said
    file.write_text(f"/**: {{ros__parameters: {{policy: {bomb}}}}}")
    with pytest.raises(InputError, match=message):
        read_parameter_file(file, "apg_adapter")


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
        (np.zeros((15, 6)), {"joints": ["joint_1"] * 6}, "joints: must be the arm's 6 joints"),
        (np.zeros((15, 6)), {"action": "joint_position_rel"}, "the key 'default_position' is missing"),
        (np.zeros((15, 6)), {"rate": 0}, "rate: must be a number from 1 to 1000 Hz, not 0"),
    ],
)
def test_a_bad_policy_is_refused_by_file_and_key(tmp_path, weights, keys, message):
    with pytest.raises(InputError, match=f"policy.yaml: .*{re.escape(message)}"):
        Policy(linear_policy(tmp_path, weights, **keys))


def test_of_two_values_for_a_limit_the_stricter_holds(capsys):
    pairs = {"guard.margin": (0.02, 0.01), "reach.speed_scale": (0.2, 0.5), "cost.goal": (2, 3)}
    settings = configure([f"{name}={value}" for name, pair in pairs.items() for value in pair]).settings
    assert (settings.guard.margin, settings.reach.speed_scale, settings.cost.goal) == (0.02, 0.2, 3)
    assert "the stricter, 0.02, holds" in capsys.readouterr().out


def test_an_obstacle_keeps_the_name_that_was_typed(tmp_path):
    assert scene_from(tmp_path, CLEAN.replace("ball", "010")).obstacles[0].name == "010"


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
        ("sim.delay={a: 0,05}", "'0,05' is ambiguous"),
        ("sim.delay", "--set takes NAME=VALUE"),
        ("guard.margin='0.02'", "guard.margin must be a number from 0.002 to 0.2 m without quotes, not '0.02'"),
        ("cell.tool_size=[0, 0, 40]", "must be a list of 3 numbers from 0 to 0.6 m, not [0, 0, 40]"),
        ("camera.error=0.01", "'camera.error' has no effect on this command"),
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
