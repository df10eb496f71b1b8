"""Small policies, made on the spot."""

import uuid
from importlib.util import find_spec

import numpy as np
import onnx
import yaml
from onnx import TensorProto, helper, numpy_helper
from support import ROOT, require

DATA = ROOT / "test/data"


def policy_file(folder, **keys):
    usual = {"observation": ["joint_position", "joint_velocity", "goal_position"], "action": "joint_velocity"}
    (folder / "policy.yaml").write_text(yaml.safe_dump(usual | keys))
    return folder / "policy.yaml"


def save_model(folder, nodes, rows="rows", inputs=("x",), **weights):
    """An ONNX graph to ``y``. Its first matrix gives the input's width, and its last the output's."""
    matrices = list(weights.values())
    graph = helper.make_graph(
        [helper.make_node(*node) for node in nodes],
        "policy",
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, [rows, len(matrices[0])]) for name in inputs],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, [rows, matrices[-1].shape[1]])],
        [numpy_helper.from_array(matrix.astype(np.float32), name) for name, matrix in weights.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    onnx.save(model, folder / "model.onnx")


def linear_policy(folder, weights, rows="rows", then="Identity", **keys):
    """The policy file of a model that multiplies its input by ``weights``, ``then`` applies one ONNX operator."""
    save_model(folder, [("MatMul", ["x", "weights"], ["product"]), (then, ["product"], ["y"])], rows, weights=weights)
    return policy_file(folder, **{"model": "model.onnx"} | keys)


def python_policy(folder, source, **keys):
    """The policy file of the function ``act`` in ``source``."""
    module = f"policy_{uuid.uuid4().hex}"  # Python imports each name once
    (folder / f"{module}.py").write_text(f"import numpy as np\n{source}\n")
    return policy_file(folder, **{"format": "python", "model": f"{module}:act"} | keys)


class Dress:
    """One small network as a policy file in any format, with the observations and actions that ``keys`` describe."""

    def __init__(self, folder, first, second, **keys):
        self.folder, self.first, self.second, self.keys = folder, first.astype("f"), second.astype("f"), keys
        folder.mkdir(exist_ok=True)

    def write(self, **keys):
        return policy_file(self.folder, **self.keys | keys)

    def onnx(self, rows="rows"):
        nodes = [("MatMul", ["x", "first"], ["a"]), ("Tanh", ["a"], ["b"]), ("MatMul", ["b", "second"], ["y"])]
        save_model(self.folder, nodes, rows, first=self.first, second=self.second)
        return self.write(model="model.onnx")

    def torchscript(self, name="traced"):
        """Today's torch cannot write the format, so the network is the one that data/torchscript/write.py saved."""
        return self.write(format="torchscript", model=str(DATA / f"torchscript/{name}.pt"))

    def python(self, flat=False):
        """A function of rows, or one that only takes a single flat observation."""
        body = "np.tanh(FIRST.T @ x) @ SECOND" if flat else "np.tanh(x @ FIRST) @ SECOND"
        weights = f"FIRST, SECOND = np.array({self.first.tolist()}), np.array({self.second.tolist()})"
        return python_policy(self.folder, f"{weights}\ndef act(x): return {body}", **self.keys)

    def stable_baselines3(self, parts=None):
        """PPO under a VecNormalize that the weights undo. ``parts`` makes the observation a dictionary."""
        require(find_spec("stable_baselines3"), "stable-baselines3; run 'make setup'")
        import gymnasium
        import torch
        from stable_baselines3 import PPO
        from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

        def box(width):
            return gymnasium.spaces.Box(-100, 100, (width,))

        world, width = gymnasium.Env(), len(self.first)
        spaces = {name: box(len(range(width)[part])) for name, part in (parts or {}).items()}
        world.observation_space = gymnasium.spaces.Dict(spaces) if parts else box(width)
        world.action_space = box(self.second.shape[1])
        normalizer = VecNormalize(DummyVecEnv([lambda: world]))
        mean, spread = np.linspace(-1, 1, width), np.linspace(1, 3, width)
        for name, part in (parts or {"": slice(None)}).items():
            statistics = normalizer.obs_rms[name] if parts else normalizer.obs_rms
            statistics.mean, statistics.var = mean[part], spread[part] ** 2
        kind = "MultiInputPolicy" if parts else "MlpPolicy"
        model = PPO(kind, normalizer, policy_kwargs={"net_arch": [self.first.shape[1]]})
        hidden, last = model.policy.mlp_extractor.policy_net[0], model.policy.action_net
        hidden.weight.data, last.weight.data = torch.tensor(self.first.T * spread).float(), torch.tensor(self.second.T)
        hidden.bias.data = torch.tensor(mean @ self.first).float()
        model.save(self.folder / "ppo.zip")
        normalizer.save(self.folder / "vecnormalize.pkl")
        return self.write(format="stable_baselines3", model="ppo.zip", normalizer="vecnormalize.pkl")
