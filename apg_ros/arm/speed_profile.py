"""Time-optimal parameterisation of a path in joint space, under the joints' acceleration limits."""

from math import sqrt

import numpy as np

from apg_ros.arm.kinematics import ACCELERATION, SPEED
from apg_ros.jit import inner_kernel, kernel

BRAKING_SHARE = 0.75  # of the limits: the weakest arm has 0.8, and the feedback needs some


def least_times(limits: np.ndarray, travels: np.ndarray) -> np.ndarray:
    """For each row of joint ``travels``, rad, the time from rest to rest with nothing in the way, s."""
    peak = np.minimum(np.sqrt(np.abs(travels) * limits[ACCELERATION]), limits[SPEED]) + 1e-9
    return (np.abs(travels) / peak + peak / limits[ACCELERATION]).max(axis=1)


@inner_kernel
def _most_change(tangent: np.ndarray, turning: np.ndarray, square: float, limits: np.ndarray, share: float) -> float:
    """The most acceleration along a path, rad/s², at the squared speed ``square``. A negative ``share`` is braking."""
    most = np.inf
    for joint in range(len(tangent)):
        taken = np.sign(share * tangent[joint]) * turning[joint] * square
        most = min(most, (abs(share) * limits[joint] - taken) / max(abs(tangent[joint]), 1e-9))
    return max(most, 0.0)


@kernel
def speed_profile(
    lengths: np.ndarray,
    tangents: np.ndarray,
    turning: np.ndarray,
    ceilings: np.ndarray,
    limits: np.ndarray,
    first: float,
    last: float,
) -> tuple[np.ndarray, np.ndarray]:
    """At each sample, the speed along the path that leaves time to brake and turn, and the speed reached; rad/s.

    ``turning`` is the tangents' slope along the path, and ``ceilings`` are speeds that must not be passed. The arm
    begins at the speed ``first``, and may end at up to ``last``.
    """
    braking = np.full(len(lengths), min(last, ceilings[-1]))
    for sample in range(len(lengths) - 2, -1, -1):
        square = braking[sample + 1] ** 2
        slowing = _most_change(tangents[sample + 1], turning[sample + 1], square, limits, -BRAKING_SHARE)
        square = min(square + 2 * slowing * (lengths[sample + 1] - lengths[sample]), ceilings[sample] ** 2)
        for joint in range(len(limits)):
            square = min(square, BRAKING_SHARE * limits[joint] / max(abs(turning[sample, joint]), 1e-9))
        braking[sample] = sqrt(square)
    reached = np.full(len(lengths), min(first, braking[0]))
    for sample in range(1, len(lengths)):
        square = reached[sample - 1] ** 2
        speeding = _most_change(tangents[sample - 1], turning[sample - 1], square, limits, 1.0)
        reached[sample] = min(sqrt(square + 2 * speeding * (lengths[sample] - lengths[sample - 1])), braking[sample])
    return braking, reached
