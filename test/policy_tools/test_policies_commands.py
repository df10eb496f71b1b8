"""``apg check-policy``, ``apg import-isaac``, and the fitting behind ``apg fit-policy``."""

import numpy as np
import pytest
import yaml
from policies import linear_policy, python_policy
from support import POLICY, ROOT, SCENE, SHARED, require

from apg_ros.arm.robot import gen3_lite
from apg_ros.cli.main import main
from apg_ros.errors import InputError
from apg_ros.policy.policy import Goal, Policy
from apg_ros.policy_tools.fit_topic import fit_stand_in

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
        fit_stand_in(gen3_lite(), integrator, 300, np.random.default_rng(0))


@pytest.mark.parametrize("name", ["policy.yaml", "stand_in.safetensors"])
def test_fitting_never_replaces_a_file(tmp_path, capsys, name):
    (tmp_path / name).write_text("mine")
    assert main(["fit-policy", "--out", str(tmp_path), "--", "true"]) == 2
    assert f"{name}' already exists" in capsys.readouterr().err
    assert (tmp_path / name).read_text() == "mine"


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


def import_isaac(folder, environment, *options, width=25, passes_from=0):
    """The model passes on six of its inputs."""
    linear_policy(folder, np.eye(width, 6, -passes_from))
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
    ("simulation", "unique", "seen"),
    [
        ("physx: {solver_type: 1}", False, [-0.1, 0.7, 0.5, -0.5]),
        ("physx: {solver_type: 1}", True, [0.1, -0.7, -0.5, 0.5]),
        ("physics: {solver_type: 1}", False, [0.7, 0.5, -0.5, -0.1]),
        ("physics: null", True, [-0.7, -0.5, 0.5, 0.1]),
    ],
)
def test_the_model_gets_the_quaternion_as_its_isaac_lab_gave_it(tmp_path, simulation, unique, seen):
    environment = ENVIRONMENT.replace("sim: {", f"sim: {{{simulation}, ")
    environment = environment.replace("body_name:", f"make_quat_unique: {unique}, body_name:")
    assert import_isaac(tmp_path, environment, passes_from=15) == 0
    goal, rest = Goal(np.zeros(3), np.array([-0.1, 0.7, 0.5, -0.5])), np.zeros((1, 6))
    assert Policy(tmp_path / "out/lite.yaml").act(rest, rest, goal, rest)[0, :4] == pytest.approx(seen)


def test_an_order_that_isaac_lab_3_does_not_have_is_refused(tmp_path, capsys):
    assert import_isaac(tmp_path, ENVIRONMENT.replace("sim: {", "sim: {physics: {}, "), "--quaternion", "wxyz") == 2
    assert "sim.physics: is a key of Isaac Lab 3" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("agent", "largest"),
    [
        ("params: {env: {clip_observations: 5.0, clip_actions: 1.0}}", 1),
        ("params: {env: {clip_observations: 5.0, clip_actions: 100.0}, config: {clip_actions: false}}", 5),
        ("{clip_actions: null, obs_groups: {policy: [policy], critic: [policy, secret]}}", 10),
    ],
)
def test_the_training_library_s_clipping_is_kept(tmp_path, agent, largest):
    (tmp_path / "agent.yaml").write_text(agent)
    assert import_isaac(tmp_path, ENVIRONMENT, passes_from=6) == 0
    goal, rest = Goal(np.zeros(3), np.eye(4)[0]), np.zeros((1, 6))
    assert Policy(tmp_path / "out/lite.yaml").act(rest, rest - 200, goal, rest) == pytest.approx(rest - largest)


@pytest.mark.parametrize(
    ("agent", "status", "message"),
    [
        ("params: {env: {clip_actions: 100.0}}", 2, "clip_actions: rl_games clips the model's output to ±1"),
        ("obs_groups: {actor: [other]}", 2, "obs_groups.actor: must be ['policy']"),
        ("agent: {state_preprocessor: RunningStandardScaler}", 0, "the model itself must normalise"),
    ],
)
def test_what_only_the_export_could_tell_is_not_passed_over(tmp_path, capsys, agent, status, message):
    (tmp_path / "agent.yaml").write_text(agent)
    assert import_isaac(tmp_path, ENVIRONMENT) == status
    assert message in "".join(capsys.readouterr())


@pytest.mark.parametrize(
    ("old", "new", "width", "message"),
    [
        ("", "", 28, "takes 28 numbers, but 'observation' lists 25"),
        ("history_length: 0", "history_length: 3", 25, "joint_pos.history_length: must be unset"),
        (":last_action", ":base_lin_vel", 25, "actions.func: unknown value 'base_lin_vel'"),
        ("use_default_offset: true", "use_default_offset: false", 25, "offset: a policy file has one offset"),
        ('["joint_[1-6]"]', '["joint_[4-6]", "joint_[1-3]"]\n    preserve_order: true', 25, "in another order"),
        ("body_name: tool_frame", "body_name: forearm_link", 25, "body_name: unknown value 'forearm_link'"),
        (":JointPosition", ":JointEffort", 25, "'JointEffortAction'; only JointPositionAction"),
        ("history_length: 0", "delay_min_lag: 2", 25, "joint_pos.delay_min_lag: must be unset"),
        ("params: {}", "params: {asset_cfg: {joint_ids: [5, 4, 3, 2, 1, 0]}}", 25, "joint_ids: must be [0, 1, 2"),
        ("params: {}", "params: {asset_cfg: {name: other_arm}}", 25, "asset_cfg.name: must be 'robot'"),
        ("concatenate_terms: true", "concatenate_terms: false", 25, "concatenate_terms: must be True"),
        (
            "true\n    joint_pos: {",
            "true\n    enable_corruption: true\n    joint_pos: {noise: {bias: 1}, ",
            25,
            "shifts",
        ),
        (":joint_pos_rel", ":joint_vel", 25, "joint_vel.scale: differs from an earlier term's"),
        ("isaaclab.envs.mdp.observations:last", "my_task.mdp:last", 25, "is not Isaac Lab's own last_action"),
        ("offset: 0.0", "offset: 0.0\n    chunk_length: 2", 25, "chunk_length: must be 1"),
        ("offset: 0.0", "offset: 0.0\n    smoothing: 0.5", 25, "arm_action.smoothing: must be unset"),
        ("body_name:", "body_offset: [0, 0, 0.1], body_name:", 25, "ee_pose.body_offset: must be unset"),
        ("init_state:", "init_state:\n      joint_vel: {.*: 0.1}", 25, "joint_vel: must be zero"),
        ("init_state:", "init_state:\n      rot: [0, 0, 0, 1]", 25, "give --quaternion"),
        ("init_state:", "joint_ordering: [joint_2, joint_1]\n    init_state:", 25, "joint_ordering: must be"),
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


@pytest.mark.parametrize(("variant", "line"), [("fingers", "resting_finger"), ("relative", "action_scale: 1.875")])
def test_isaac_lab_s_stock_layouts_are_imported(tmp_path, variant, line):
    run = SHARED / "samples/isaac_variants" / variant
    require(run.exists(), "the Isaac Lab samples, in ../shared")
    assert (
        main(["import-isaac", str(run / "env.yaml"), str(run / "policy.onnx"), "--out", str(tmp_path / "p.yaml")]) == 0
    )
    assert line in (tmp_path / "p.yaml").read_text()
