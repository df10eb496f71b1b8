"""A network that answers as a policy on a topic would, for forecasts and rehearsal.

A small network cannot learn the arm's kinematics to the millimetre from a few thousand answers, so it is spared that.
It is told the way to the goal, and gives the tool's velocity beside the joints', which are then corrected to match.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save

from apg_ros.arm.robot import gen3_lite
from apg_ros.arm.twist import DAMPING, tool_motion, tool_velocities
from apg_ros.files.atomic import write_atomically
from apg_ros.learning.network import Network, fit

OBSERVATION = ["joint_position", "joint_velocity", "goal_position"]
NEAR = 0.1  # m: within about this of the goal, the bearing shrinks with the distance
TOOL_WEIGHT = 5.0  # rad/m: in the fit, an error of the tool counts as so much error of a joint
STEPS, WIDTH = 6000, 96
TENSORS = ("centre", "scale", "first", "first_bias", "second", "second_bias", "last", "last_bias", "linear")


@dataclass(frozen=True)
class StandIn:
    network: Network

    def __call__(self, observations: np.ndarray) -> np.ndarray:
        """Joint velocities, rad/s, for rows of ``OBSERVATION``."""
        inputs, jacobians, inverses = _kinematics(observations)
        joints, tool = np.split(self.network(inputs)[..., None], [6], axis=1)
        return (joints + inverses @ (tool / TOOL_WEIGHT - jacobians @ joints))[..., 0]

    @classmethod
    def fitted(cls, observations: np.ndarray, answers: np.ndarray, random: np.random.Generator) -> "StandIn":
        inputs = _kinematics(observations)[0]
        outputs = np.hstack([answers, TOOL_WEIGHT * tool_velocities(gen3_lite(), observations[:, :6], answers)])
        network = Network.zero(inputs.mean(axis=0), 2 * inputs.std(axis=0), outputs.shape[1], random, WIDTH)
        fit(network, inputs, outputs, STEPS, random)
        return cls(network)

    def save(self, file: Path) -> None:
        tensors = [self.network.centre, self.network.scale, *self.network.weights]
        write_atomically(file, save(dict(zip(TENSORS, map(np.ascontiguousarray, tensors), strict=True))))

    @classmethod
    def load(cls, file: Path) -> "StandIn":
        centre, scale, *weights = map(load_file(file).__getitem__, TENSORS)
        return cls(Network(centre, scale, weights))


def _kinematics(observations: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The network's inputs, the tool's Jacobians, and their damped inverses."""
    tools, jacobians = tool_motion(observations[:, :6])
    error = observations[:, 12:] - tools
    bearing = (error / np.sqrt(NEAR**2 + np.square(error).sum(axis=1, keepdims=True)))[..., None]
    transposed = jacobians.transpose(0, 2, 1)
    inverses = transposed @ np.linalg.inv(jacobians @ transposed + DAMPING**2 * np.eye(3))
    ways = np.hstack([bearing, transposed @ bearing, inverses @ bearing])[..., 0]
    return np.hstack([observations, error, ways]), jacobians, inverses
