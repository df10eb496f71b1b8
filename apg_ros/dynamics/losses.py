"""What real joints lose of a command: a dead band, and a gain that droops with speed and sags under load.

They enter the Koopman model as a lifting of the command. What is left of a command is its *effect*, and the arm is
linear in that. So all that steers and forecasts works in effects, and each is turned into a command as it goes out.
"""

import numpy as np

from apg_ros.arm.robot import Robot
from apg_ros.arm.twist import gravity_load

SCALES = np.array([0.03, 0.2, 0.1])  # rad/s, and two shares: how large each loss may be expected to be
MOST = 1.5 * SCALES
EDGE = 0.02  # rad/s from which a command is taken to be past the dead band, in learning
FAINT = 0.002  # rad/s under which an effect is not worth the jump across the dead band


def lift_commands(robot: Robot, commands: np.ndarray, poses: np.ndarray) -> np.ndarray:
    """For (poses, joints, taps) commands, rad/s, one more axis: each command itself, and then a term for each loss."""
    loads = gravity_load(robot, poses)[..., None]
    terms = [(commands / EDGE).clip(-1, 1), commands * np.abs(commands) / robot.speed_limit[:, None], commands * loads]
    return np.stack([commands, *(-scale * term for scale, term in zip(SCALES, terms, strict=True))], axis=-1)


class Losses:
    """``table`` has a row for each joint: its dead band, rad/s, droop and sag. ``poses`` have the commands' shape."""

    def __init__(self, robot: Robot, table: np.ndarray, poses: np.ndarray) -> None:
        self._dead_band = table[:, 0]
        self._droop = table[:, 1] / robot.speed_limit + 1e-9
        self._kept = 1 - table[:, 2] * gravity_load(robot, poses.reshape(-1, len(table))).reshape(poses.shape)

    def effect_of(self, commands: np.ndarray) -> np.ndarray:
        speeds = np.abs(commands)
        return np.sign(commands) * np.maximum(speeds * (self._kept - self._droop * speeds) - self._dead_band, 0)

    def command_for(self, effects: np.ndarray) -> np.ndarray:
        wanted = np.abs(effects) + self._dead_band * np.minimum(np.abs(effects) / FAINT, 1)
        root = np.sqrt(np.maximum(self._kept**2 - 4 * self._droop * wanted, 0))
        return np.sign(effects) * 2 * wanted / (self._kept + root)
