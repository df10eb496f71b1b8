"""A network that answers as a policy on a topic would, for forecasts and training.

A small network cannot learn the arm's kinematics to the millimetre from a few thousand answers, so it is spared that.
It is told the way to the goal, and gives the tool's velocity beside the joints', which are then corrected to match.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save

from apg_ros.arm.least_squares import damped_least_squares
from apg_ros.arm.robot import Robot
from apg_ros.arm.twist import DAMPING, tool_motion, tool_velocities
from apg_ros.files.atomic import write_atomically
from apg_ros.learning.network import TENSOR_NAMES, Network, fit

OBSERVATION = ["joint_position", "joint_velocity", "goal_position"]
NEAR = 0.1  # m: within about this of the goal, the bearing shrinks with the distance
TOOL_WEIGHT = 5.0  # rad/m: in the fit, an error of the tool counts as so much error of a joint
STEPS = 6000  # of the fit
WIDTH = 96  # of the hidden layers


@dataclass(frozen=True)
class StandIn:
    network: Network
    robot: Robot

    def __call__(self, observations: np.ndarray) -> np.ndarray:
        """Joint velocities, rad/s, for rows of ``OBSERVATION``."""
        inputs, jacobians, inverses = _kinematics(self.robot, observations)
        joints, tool = np.split(self.network(inputs)[..., None], [self.robot.joint_count], axis=1)
        return (joints + inverses @ (tool / TOOL_WEIGHT - jacobians @ joints))[..., 0]

    @classmethod
    def fitted(
        cls, robot: Robot, observations: np.ndarray, answers: np.ndarray, random: np.random.Generator
    ) -> "StandIn":
        inputs, _, _ = _kinematics(robot, observations)
        poses = observations[:, : robot.joint_count]
        outputs = np.hstack([answers, TOOL_WEIGHT * tool_velocities(robot, poses, answers)])
        scale = np.maximum(2 * inputs.std(axis=0), 1e-3)  # the last joint does not move the tool, so some are zero
        network = Network.zero(inputs.mean(axis=0), scale, outputs.shape[1], random, WIDTH)
        fit(network, inputs, outputs, STEPS, random)
        return cls(network, robot)

    def save(self, file: Path) -> None:
        tensors = map(np.ascontiguousarray, self.network.tensors)
        write_atomically(file, save(dict(zip(TENSOR_NAMES, tensors, strict=True))))

    @classmethod
    def load(cls, robot: Robot, file: Path) -> "StandIn":
        tensors = load_file(file)
        centre, scale, *weights = (tensors[name] for name in TENSOR_NAMES)
        return cls(Network(centre, scale, weights), robot)


def _kinematics(robot: Robot, observations: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The network's inputs, the tool's Jacobians, and their damped inverses."""
    tools, jacobians = tool_motion(observations[:, : robot.joint_count], robot=robot)
    error = observations[:, -3:] - tools
    bearing = (error / np.sqrt(NEAR**2 + np.square(error).sum(axis=1, keepdims=True)))[..., None]
    inverses = damped_least_squares(jacobians, np.eye(3)[None], DAMPING)
    directions = np.hstack([bearing, jacobians.transpose(0, 2, 1) @ bearing, inverses @ bearing])[..., 0]
    return np.hstack([observations, error, directions]), jacobians, inverses
