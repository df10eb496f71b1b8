"""Models with a hidden state, several inputs, chunks or a gripper output, and those that are slow."""

import numpy as np
import onnx
import pytest
import torch
from command_line import apg, open_scene, verdicts
from onnx import TensorProto, helper, numpy_helper
from policies import policy_file, python_policy
from support import ROOT, SCENE

from apg_ros.errors import InputError
from apg_ros.policy.policy import SAMPLE_GOAL, Policy

RANDOM = np.random.default_rng(0)
POSES, VELOCITIES = RANDOM.uniform(-1, 1, (2, 5, 3, 6))  # five steps of three arms
REACH = f"import runpy, time\nreach = runpy.run_path('{ROOT}/examples/policy/resolved_rate.py')['act']\n"
BY_POSE = {"observation": ["joint_position", "goal_position"]}


def answers(policy):
    memory = np.zeros_like(policy.memory_after(POSES[0], POSES[0]))
    for pose, velocity in zip(POSES, VELOCITIES, strict=True):
        action, memory = policy.step(pose, velocity, SAMPLE_GOAL, memory)
        yield action


def observations():
    return np.concatenate([POSES, VELOCITIES, np.broadcast_to(SAMPLE_GOAL.position, (5, 3, 3))], axis=2)


def save(folder, nodes, inputs, outputs, kind=TensorProto.FLOAT, **weights):
    described = [
        [helper.make_tensor_value_info(name, kind, shape) for name, shape in each.items()] for each in (inputs, outputs)
    ]
    constants = [numpy_helper.from_array(array, name) for name, array in weights.items()]
    graph = helper.make_graph(nodes, "policy", *described, constants)
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), folder / "model.onnx"
    )


class Recurrent(torch.nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.lstm = torch.nn.LSTM(15, 6)

    def forward(self, obs, h_in, c_in):
        out, (h, c) = self.lstm(obs[None], (h_in, c_in))
        return out[0], h, c

    def expected(self):
        return self.lstm(torch.tensor(observations()).float())[0].detach().numpy()


@pytest.mark.parametrize("batch", [1, "batch"])
def test_each_arm_has_a_hidden_state_of_its_own(tmp_path, batch):
    model = Recurrent()
    # ONNX has the gates in another order than torch.
    w, r, *biases = (
        each.detach().numpy().reshape(4, 6, -1)[[0, 3, 1, 2]].reshape(1, 24, -1) for each in model.parameters()
    )
    nodes = [
        helper.make_node("Unsqueeze", ["obs", "first"], ["x"]),
        helper.make_node("LSTM", ["x", "w", "r", "b", "", "h_in", "c_in"], ["", "h_out", "c_out"], hidden_size=6),
        helper.make_node("Squeeze", ["h_out", "first"], ["actions"]),
    ]
    state = [1, batch, 6]
    inputs, outputs = (
        {"obs": [batch, 15], "h_in": state, "c_in": state},
        {"h_out": state, "actions": [batch, 6], "c_out": state},
    )
    save(tmp_path, nodes, inputs, outputs, w=w, r=r, b=np.hstack(biases)[..., 0], first=np.array([0]))
    policy = Policy(policy_file(tmp_path, model="model.onnx", memory={"h_in": "h_out", "c_in": "c_out"}))
    assert policy.batched == (batch == "batch")
    assert np.array(list(answers(policy))) == pytest.approx(model.expected(), abs=1e-5)
    with pytest.raises(InputError, match=r"memory\.h_in: the model has no output 'h_ou'; did you mean 'h_out'"):
        Policy(policy_file(tmp_path, model="model.onnx", memory={"h_in": "h_ou"}))


@pytest.mark.filterwarnings("ignore")
def test_an_exported_program_runs_and_a_checkpoint_is_named(tmp_path):
    model = Recurrent()
    torch.export.save(
        torch.export.export(model, (torch.zeros(1, 15), *torch.zeros(2, 1, 1, 6).clone().unbind())),
        tmp_path / "model.pt2",
    )
    policy = Policy(policy_file(tmp_path, format="torch_export", model="model.pt2", memory={"h_in": 1, "c_in": 2}))
    assert np.array(list(answers(policy))) == pytest.approx(model.expected(), abs=1e-5)
    torch.save(model.state_dict(), tmp_path / "model_500.pt")
    with pytest.raises(
        InputError, match=r"a checkpoint from torch\.save.*torch\.onnx\.export\(model, \(torch\.zeros\(1, 15\)"
    ):
        Policy(policy_file(tmp_path, format="torchscript", model="model_500.pt"))


def test_several_inputs_of_float64_take_the_observation_in_turn(tmp_path):
    weights = RANDOM.normal(size=(15, 6))
    nodes = [
        helper.make_node("Concat", ["state", "goal"], ["x"], axis=1),
        helper.make_node("MatMul", ["x", "w"], ["y"]),
    ]
    save(tmp_path, nodes, {"state": ["n", 12], "goal": ["n", 3]}, {"y": ["n", 6]}, TensorProto.DOUBLE, w=weights)
    policy = Policy(policy_file(tmp_path, model="model.onnx"))
    assert np.array(list(answers(policy))) == pytest.approx(observations() @ weights, abs=1e-5)


def test_so_many_actions_of_a_chunk_are_carried_out_before_the_next(tmp_path):
    source = "def act(x): return x[:, None, :6] + np.arange(4)[:, None]"
    policy = Policy(python_policy(tmp_path, source, chunk=4, chunk_used=2))
    expected = [POSES[0], POSES[0] + 1, POSES[2], POSES[2] + 1, POSES[4]]
    assert np.array(list(answers(policy))) == pytest.approx(np.array(expected), abs=1e-6)


def test_a_policy_with_chunks_is_taken_round_a_shelf(judge, tmp_path):
    source = REACH + "def act(x): return reach(x)[:, None].repeat(3, axis=1)"
    policy = python_policy(tmp_path, source, chunk=3, rate=30, **BY_POSE)
    assert apg("adapt", SCENE, tmp_path / "out", policy=policy) == 0
    assert apg("run", SCENE, tmp_path / "out", "--adapter", tmp_path / "out", policy=policy) == 0
    assert all(verdict.solved for verdict in verdicts(judge, SCENE, tmp_path / "out/trials"))


def test_a_slow_policy_is_asked_few_times(judge, tmp_path):
    source = (
        REACH + f"def act(x):\n time.sleep(0.006); open('{tmp_path}/calls', 'a').write('.'); return reach(x[None])[0]"
    )
    assert apg("adapt", SCENE, tmp_path / "out", policy=python_policy(tmp_path, source, **BY_POSE)) == 0
    assert verdicts(judge, SCENE, tmp_path / "out/episodes")[0].solved
    assert len((tmp_path / "calls").read_text()) < 500


@pytest.mark.parametrize("obstacles", [[], [{"shape": "sphere", "position": [0.36, 0.14, 0.12], "radius": 0.04}]])
def test_a_policy_works_the_gripper(tmp_path, obstacles):
    near = "np.linalg.norm(x[:, 9:], axis=1, keepdims=True) < 0.05"
    source = REACH + f"def act(x): return np.hstack([reach(x[:, :9]), {near}])"
    observation = ["joint_position", "goal_position", "goal_position_rel"]
    policy = python_policy(tmp_path, source, observation=observation, gripper_output=True)
    assert apg("adapt", open_scene(tmp_path, obstacles=obstacles), tmp_path / "out", policy=policy) == 0
    closures = np.genfromtxt(tmp_path / "out/episodes/episode_0001.csv", delimiter=",", names=True)["gripper"]
    assert closures[30] == 0 and closures[-1] == 1
