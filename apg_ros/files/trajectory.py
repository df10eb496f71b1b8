"""A policy's trajectory, as it comes in a message or a call."""

import numpy as np
from numpy.typing import ArrayLike

from apg_ros.arm.robot import Robot
from apg_ros.errors import InputError

MOST_POINTS = 10_000
PAST_LIMIT = 0.5  # rad beyond a joint's limit from which an angle is not even meant in radians


def checked_trajectory(robot: Robot, times: ArrayLike, positions: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """As arrays, in s and rad. Raises ``InputError`` unless they are one."""
    try:
        times = np.array(times, float)
        positions = np.array(positions, float)
    except (TypeError, ValueError):
        raise InputError("a trajectory must be numbers, with as many positions at each of its times") from None
    if times.ndim != 1 or not 0 < len(times) <= MOST_POINTS or positions.shape != (len(times), robot.joint_count):
        raise InputError(f"a trajectory must have {robot.joint_count} positions at each of 1 to {MOST_POINTS} times")
    if not (np.isfinite(times).all() and np.isfinite(positions).all()):
        raise InputError("a trajectory must be finite numbers, and this one has NaN or infinity")
    if (np.diff(times) <= 0).any():
        raise InputError("a trajectory's times must rise; set each point's time_from_start")
    if (np.abs(positions) > robot.position_limit + PAST_LIMIT).any():
        raise InputError(f"a trajectory must be in radians, and this one goes to {np.abs(positions).max():g}")
    return times, positions
