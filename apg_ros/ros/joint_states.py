"""Picks the arm's state out of ``sensor_msgs/JointState`` messages."""

from collections import deque

import numpy as np
from sensor_msgs.msg import JointState

from apg_ros.arm.robot import FINGER_CLOSED, FINGER_JOINT, Robot
from apg_ros.errors import InputError
from apg_ros.ros.topics import seconds
from apg_ros.safety.feedback import check_position, check_velocity

CLOCK_RESET = 0.5  # s: a stamp further back than this means that the clock has started again
LATEST = 0.15  # s that a joint state may be late: with the arm's own delay, the most that the model allows for
OTHER_CLOCK = 600.0  # s late, from which a stamp is taken to count from some other zero
DIFFERENCING = 0.02  # s: the shortest span over which a missing velocity is worked out
PLAINLY_MOVING = 0.05  # rad/s
MOST_CLOSURE = 1.07  # the finger joint's limit lies a little past closed
JOINT_PREFIX = "What stands before joint_1 to joint_6 in the joint states' names, such as 'arm_'."


def check_lateness(message: JointState, now: float) -> None:
    """Raise ``InputError`` if the state was measured too long before ``now``, s."""
    stamp = seconds(message.header.stamp)
    if stamp and LATEST < now - stamp < OTHER_CLOCK:
        raise InputError(f"they are stamped over {LATEST:g} s ago; check the driver, the clocks, and use_sim_time")


def read_closure(message: JointState) -> float | None:
    """The gripper's, from 0, open, to 1, closed; None if the message does not have it."""
    for name, angle in zip(message.name, message.position, strict=False):
        if name.endswith(FINGER_JOINT) and np.isfinite(angle):
            return float(np.clip(angle / FINGER_CLOSED, 0, MOST_CLOSURE))
    return None


class JointReader:
    def __init__(self, robot: Robot, prefix: str = "") -> None:
        self._robot = robot
        self._joints = [prefix + joint for joint in robot.joints]
        self._recent: deque[tuple[float, np.ndarray]] = deque(maxlen=50)

    def read(self, message: JointState, received: float) -> tuple[np.ndarray, np.ndarray] | None:
        """Positions and velocities in the arm's order; None for other joints, or while the velocity is not yet known.

        Raises ``InputError``, with the reason, for a state of the arm that cannot be used.
        """
        names = list(message.name)
        if len(message.position) != len(names) or not set(self._joints) <= set(names):
            return None
        order = [names.index(joint) for joint in self._joints]
        position = check_position(self._robot, np.array(message.position)[order])
        repeated = bool(self._recent) and np.array_equal(position, self._recent[-1][1])
        self._remember(seconds(message.header.stamp) or received, position)
        velocity = np.full(len(order), np.nan)
        if len(message.velocity) == len(names):
            velocity = np.array(message.velocity)[order]
        reported = np.isfinite(velocity).all()
        if reported and velocity.any():  # some drivers fill in zeros for what they do not measure
            check_velocity(self._robot, velocity)
            if repeated and np.abs(velocity).max() > PLAINLY_MOVING:
                raise InputError("their positions stand still while their velocities do not; has the driver hung?")
            return position, velocity
        stamp = self._recent[-1][0]
        for then, earlier in reversed(self._recent):
            if stamp - then >= DIFFERENCING:
                return position, (position - earlier) / (stamp - then)
        return (position, velocity) if reported else None

    def mismatch(self, message: JointState) -> str:
        """Why a message is not about the arm, for as long as none has been; else empty."""
        names = list(message.name)
        first = self._robot.joints[0]
        if self._recent:
            return ""
        if len(message.position) != len(names):
            return f"they have {len(names)} names but {len(message.position)} positions"
        prefixes = [name.removesuffix(first) for name in names if name.endswith(first)]
        hint = "; all the joints must come in one message"
        if prefixes and self._joints[0] not in names:
            hint = f"; set the parameter joint_prefix to '{prefixes[0]}'"
        return f"the names heard are {', '.join(names[:16]) or 'none'}{hint}"

    def _remember(self, stamp: float, position: np.ndarray) -> None:
        behind = self._recent[-1][0] - stamp if self._recent else -1.0
        if 0 <= behind < CLOCK_RESET:
            raise InputError("their stamps repeat or go back")
        if behind > 0:
            self._recent.clear()
        self._recent.append((stamp, position))
