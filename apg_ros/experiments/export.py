"""Writes a network trained on ``FreeReach`` as an ONNX model, with its policy file."""

from pathlib import Path

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

from apg_ros.arm.robot import RATE, Robot
from apg_ros.experiments.free_reach import BEARING, GOAL, SIZE, SOFTENING
from apg_ros.files.atomic import write_atomically
from apg_ros.learning.network import Network

POLICY_FILE = f"""# A reach policy for the Gen3 Lite that knows nothing of obstacles, trained by 'apg pretrain'.
model: reach.onnx
rate: {RATE:g}  # Hz
observation: [joint_position, joint_velocity, goal_position]  # rad, rad/s, m in base_link
action: joint_velocity  # rad/s
"""


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def __call__(self, operator: str, *operands: str | np.ndarray) -> str:
        """Add a node, and return its output's name. An array becomes a constant."""
        names = []
        for operand in operands:
            if not isinstance(operand, str):
                self.constants.append(numpy_helper.from_array(operand.astype(np.float32), f"c{len(self.constants)}"))
            names.append(operand if isinstance(operand, str) else self.constants[-1].name)
        self.nodes.append(helper.make_node(operator, names, [f"n{len(self.nodes)}"]))
        return self.nodes[-1].output[0]


def export(robot: Robot, actor: Network, folder: Path) -> Path:
    """Returns the policy file. The model holds the arm's kinematics, since the network is given the goal's bearing."""
    node = _Graph()
    columns = np.eye(BEARING.start)
    tool: str | np.ndarray = robot.tool[None, :, 3]
    for joint in reversed(range(robot.joint_count)):
        angle = node("MatMul", "observation", columns[:, [joint]])
        rotation = robot.origins[joint, :, :3].T
        tool = node(
            "Sum",
            node("Mul", node("Cos", angle), node("MatMul", tool, np.diag([1, 1, 0]) @ rotation)),
            node("Mul", node("Sin", angle), node("MatMul", tool, [[0, 1, 0], [-1, 0, 0], [0, 0, 0]] @ rotation)),
            node("MatMul", tool, np.diag([0, 0, 1]) @ rotation),
            robot.origins[joint, :, 3],
        )
    error = node("Sub", node("MatMul", "observation", columns[:, GOAL]), tool)
    length = node("Sqrt", node("Gemm", node("Mul", error, error), np.ones((3, 1)), np.array([SOFTENING**2])))
    scaling = np.diag(1 / actor.scale)[:SIZE]
    inputs = node("Gemm", "observation", scaling[: BEARING.start], -actor.centre / actor.scale)
    inputs = node("Gemm", node("Div", error, length), scaling[BEARING], inputs)
    first, first_bias, second, second_bias, last, last_bias, linear = actor.weights
    hidden = node("Tanh", node("Gemm", node("Tanh", node("Gemm", inputs, first, first_bias)), second, second_bias))
    desired = node("Gemm", inputs, linear, node("Gemm", hidden, last, last_bias))
    action = node("Min", node("Max", desired, -robot.speed_limit), robot.speed_limit)
    takes, gives = (
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, ["rows", width])]
        for name, width in [("observation", BEARING.start), (action, robot.joint_count)]
    )
    graph = helper.make_graph(node.nodes, "reach", takes, gives, node.constants)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    write_atomically(folder / "reach.onnx", model.SerializeToString())
    write_atomically(folder / "reach.yaml", POLICY_FILE.encode())
    return folder / "reach.yaml"
