"""Small ONNX policies, made on the spot."""

import numpy as np
import onnx
import yaml
from onnx import TensorProto, helper, numpy_helper


def linear_policy(folder, weights, rows="rows", then="Identity", **keys):
    """The policy file of a model that multiplies its input by ``weights``, ``then`` applies one ONNX operator."""
    graph = helper.make_graph(
        [helper.make_node("MatMul", ["x", "weights"], ["product"]), helper.make_node(then, ["product"], ["y"])],
        "linear",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, [rows, weights.shape[0]])],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, [rows, weights.shape[1]])],
        [numpy_helper.from_array(weights.astype(np.float32), "weights")],
    )
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), folder / "model.onnx"
    )
    usual = {"observation": ["joint_position", "joint_velocity", "goal_position"], "action": "joint_velocity"}
    (folder / "policy.yaml").write_text(yaml.safe_dump({"model": "model.onnx", **usual, **keys}))
    return folder / "policy.yaml"
