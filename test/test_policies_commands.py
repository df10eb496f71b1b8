"""``apg check-policy``, ``apg import-isaac``, and the fitting behind ``apg fit-policy``."""

import numpy as np
import pytest
import yaml
from policies import linear_policy, python_policy
from support import POLICY, ROOT, SCENE, SHARED, require

from apg_ros.cli import main
from apg_ros.errors import InputError
from apg_ros.files.policy import Policy
from apg_ros.policies.fit_topic import fit_stand_in

JOINTS = [f"joint_{number}" for number in range(1, 7)]
SAMPLE = yaml.safe_load(POLICY.read_text()) | {"model": str(POLICY.with_name("reach.onnx"))}
CLASSICAL = f"import runpy\nreach = runpy.run_path({str(ROOT / 'examples/policy/resolved_rate.py')!r})['act']\n"


def check(capsys, file, *options):
    return main(["check-policy", str(file), *(options or ["--goals", "5"])]), capsys.readouterr().out


def test_good_policies_pass_the_check(capsys):
    for file, options in (POLICY, ["--scene", str(SCENE)]), (POLICY.with_name("resolved_rate.yaml"), []):
        status, said = check(capsys, file, *options)
        assert status == 0
        assert all(f"\n{line}" in said for line in ["widths:", "time:", "output:", "reaching:", "joint order: fits"])


@pytest.mark.parametrize(
    ("slip", "cure"),
    [
        ({"joints": [JOINTS[index] for index in (0, 2, 1, 3, 4, 5)]}, f"'joints: [{', '.join(JOINTS)}]'"),
        (
            {"observation": ["joint_velocity", "joint_position", "goal_position"]},
            "'observation: [joint_position, joint_velocity, goal_position]'",
        ),
        ({"action_scale": [1, -1, 1, 1, 1, 1]}, "'action_scale: [1.0, 1.0, 1.0, 1.0, 1.0, 1.0]'"),
        ({"action_scale": 0.1}, "'action_scale: 1.0'"),
    ],
)
def test_the_check_finds_the_slip_in_a_policy_file(tmp_path, capsys, slip, cure):
    (tmp_path / "policy.yaml").write_text(yaml.safe_dump(SAMPLE | slip))
    status, said = check(capsys, tmp_path / "policy.yaml")
    assert status == 1
    assert cure in said


@pytest.mark.parametrize(
    ("act", "symptom"),
    [
        ("def act(x): return 0 * x[:, :6]", "it hardly moves"),
        ("def act(x): return reach(x + np.eye(9)[8] * 0.05)", "it settles 5.0 cm from the goal"),
        ("import time\ndef act(x): time.sleep(0.015); return reach(x)", "TOO SLOW"),
    ],
)
def test_the_check_says_what_is_wrong_with_a_model(tmp_path, capsys, act, symptom):
    file = python_policy(tmp_path, CLASSICAL + act, observation=["joint_position", "goal_position"], rate=10)
    status, said = check(capsys, file, "--goals", "1")
    assert status == 1
    assert symptom in said


def test_a_node_with_a_memory_is_not_fitted():
    total = np.zeros(6)

    def integrator(states):
        return np.array([np.add(total, 0.01 * state[:6], out=total).copy() for state in states])

    with pytest.raises(InputError, match="answers the same state and goal differently"):
        fit_stand_in(integrator, 300, np.random.default_rng(0))


ENVIRONMENT = """
sim: {dt: 0.01, gravity: !!python/tuple [0, 0, -9.81]}
decimation: 4
seed: !!python/object/apply:os.mkdir [MARKER]
scene:
  robot:
    init_state:
      joint_pos: {joint_2: -0.3, "joint_[35]": 1.2, .*finger.*: 0.5}
observations:
  policy:
    concatenate_terms: true
    joint_pos: {func: "isaaclab.envs.mdp.observations:joint_pos_rel", params: {}, history_length: 0}
    joint_vel: {func: "isaaclab.envs.mdp.observations:joint_vel_rel", scale: 0.05, clip: null}
    pose_command: {func: "isaaclab.envs.mdp.observations:generated_commands"}
    actions: {func: "isaaclab.envs.mdp.observations:last_action"}
actions:
  arm_action:
    class_type: isaaclab.envs.mdp.actions.joint_actions:JointPositionAction
    joint_names: ["joint_[1-6]"]
    scale: {"joint_[1-3]": 0.25, "joint_[4-6]": 0.5}
    offset: 0.0
    use_default_offset: true
  gripper_action: null
commands:
  ee_pose: {class_type: "isaaclab.envs.mdp.commands.pose_command:UniformPoseCommand", body_name: tool_frame}
"""


def import_isaac(folder, environment, *options, width=25):
    linear_policy(folder, np.zeros((width, 6)))
    (folder / "env.yaml").write_text(environment.replace("MARKER", str(folder / "ran")))
    files = [folder / "env.yaml", folder / "model.onnx", "--out", folder / "out/lite.yaml"]
    return main(["import-isaac", *map(str, files), *options])


def test_an_isaac_lab_export_is_described_and_its_tags_are_not_run(tmp_path):
    (tmp_path / "agent.yaml").write_text("clip_actions: 3.0")
    assert import_isaac(tmp_path, ENVIRONMENT, "--quaternion", "xyzw") == 0
    assert not (tmp_path / "ran").exists()
    assert yaml.safe_load((tmp_path / "out/lite.yaml").read_text()) == {
        "format": "onnx",
        "model": "../model.onnx",
        "rate": 25,
        "joints": JOINTS,
        "default_position": [0, -0.3, 1.2, 0, 1.2, 0],
        "observation": [
            "joint_position_rel",
            "joint_velocity",
            "goal_position",
            "goal_orientation_xyzw",
            "last_action",
        ],
        "observation_scale": {"joint_velocity": 0.05},
        "goal_link": "tool_frame",
        "action": "joint_position_rel",
        "action_scale": [0.25, 0.25, 0.25, 0.5, 0.5, 0.5],
        "position_gain": 2,
        "action_clip": 3,
    }
    assert import_isaac(tmp_path, ENVIRONMENT) == 2  # it would overwrite that file


@pytest.mark.parametrize(
    ("old", "new", "width", "message"),
    [
        ("", "", 28, "takes 28 numbers, but 'observation' lists 25"),
        ("history_length: 0", "history_length: 3", 25, "joint_pos.history_length: must be unset"),
        (":last_action", ":base_lin_vel", 25, "actions.func: unknown value 'base_lin_vel'"),
        ("use_default_offset: true", "use_default_offset: false", 25, "offset: a policy file has one offset"),
        ('["joint_[1-6]"]', '["joint_[4-6]", "joint_[1-3]"]\n    preserve_order: true', 25, "in another order"),
        ("body_name: tool_frame", "body_name: forearm_link", 25, "body_name: unknown value 'forearm_link'"),
        (ENVIRONMENT, "just: words", 25, "scene.robot.init_state.joint_pos: must be"),
    ],
)
def test_what_a_policy_file_cannot_say_is_refused(tmp_path, capsys, old, new, width, message):
    assert import_isaac(tmp_path, ENVIRONMENT.replace(old, new), width=width) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_a_real_export_is_refused_for_its_seventh_joint_and_read_without_it(tmp_path, capsys):
    require((SHARED / "samples/isaac_lab/env.yaml").exists(), "Isaac Lab's env.yaml, in ../shared")
    real = (SHARED / "samples/isaac_lab/env.yaml").read_text()
    assert import_isaac(tmp_path, real, width=28) == 2
    assert "'joint_7' is not one of the Gen3 Lite's six joints" in capsys.readouterr().err
    assert import_isaac(tmp_path, real.replace("        joint_7: -1.57\n", "")) == 0
    policy = Policy(tmp_path / "out/lite.yaml")
    assert (policy.rate, policy.has_memory) == (30, True)
    assert policy.command(np.ones((1, 6)), np.zeros((1, 6)))[0] / 2 == pytest.approx([0.5, 1.15, 0.5, 2.39, 0.5, 1.1])
