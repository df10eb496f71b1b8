"""A path in joint space with the greatest speed along it, and the feedback law that follows it.

The law depends on the arm's state alone, like a network, so it can be forecast from anywhere and taken up again after
a stop. The speeds are only those from which the arm can still brake and turn: it speeds up as it goes.
"""

from dataclasses import dataclass
from functools import cached_property
from math import sqrt

import numpy as np

from apg_ros.arm.kinematics import ACCELERATION, SPEED
from apg_ros.arm.robot import TICK
from apg_ros.dynamics.response import DECAY, slowness
from apg_ros.jit import inner_kernel, kernel

BRISKEST = 2.5  # rad/s²: the wrist could do more, but the guard widens its margin for abrupt commands
SPEEDING_UP = 0.97  # share of the limits that is used
PULL = 3.0  # 1/s, onto the path and over its last stretch
CREEP = 0.01  # rad/s that are allowed anywhere short of the end, so that no corner holds the arm for ever


@dataclass(frozen=True, eq=False)
class JointPath:
    poses: np.ndarray  # (samples, joints) rad; no two in a row are the same
    speeds: np.ndarray  # (samples,) rad/s along the path, at most

    @cached_property
    def lengths(self) -> np.ndarray:
        """From the start to each sample, rad."""
        return lengths_along(self.poses)

    @cached_property
    def tangents(self) -> np.ndarray:
        return tangents_of(self.poses)

    @property
    def arrays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The path as the kernel ``follow`` takes it."""
        return self.poses, self.lengths, self.tangents, self.speeds

    def distance_from(self, pose: np.ndarray) -> float:
        """rad."""
        length = _nearest(self.poses, self.lengths, pose.copy())
        return float(np.linalg.norm(pose - [np.interp(length, self.lengths, joint) for joint in self.poses.T]))

    def follow(self, response: np.ndarray, limits: np.ndarray, ahead: np.ndarray) -> np.ndarray:
        """This tick's commands, rad/s, for arms as ``anticipate`` gives them."""
        return follow(*self.arrays, response, limits, ahead)


def lengths_along(poses: np.ndarray) -> np.ndarray:
    return np.append(0, np.linalg.norm(np.diff(poses, axis=0), axis=1).cumsum())


def moves_on(poses: np.ndarray) -> np.ndarray:
    """Which poses differ from the one before."""
    return np.append(True, np.abs(np.diff(poses, axis=0)).max(axis=1) > 1e-7)


def tangents_of(poses: np.ndarray) -> np.ndarray:
    """A unit vector along a path at each of its samples."""
    steps = np.diff(poses, axis=0)
    steps /= np.linalg.norm(steps, axis=1, keepdims=True)
    sums = np.vstack([steps[:1], steps[:-1] + 1.001 * steps[1:], steps[-1:]])  # uneven, so that none can be zero
    return sums / np.linalg.norm(sums, axis=1, keepdims=True)


@kernel
def _nearest(poses: np.ndarray, lengths: np.ndarray, pose: np.ndarray) -> float:
    """How far along the path its nearest point to ``pose`` is, rad."""
    least = np.inf
    nearest = 0.0
    for sample in range(len(poses) - 1):
        span = lengths[sample + 1] - lengths[sample]
        along = 0.0
        square = 0.0
        for joint in range(len(pose)):
            offset = pose[joint] - poses[sample, joint]
            along += offset * (poses[sample + 1, joint] - poses[sample, joint]) / span
            square += offset * offset
        within = min(max(along, 0.0), span)
        square += within * (within - 2 * along)
        if square <= least:
            least = square
            nearest = lengths[sample] + within
    return nearest


@inner_kernel
def _locate(lengths: np.ndarray, length: float) -> tuple[int, float]:
    """The sample before a point of the path, and the share of the way from there to the next."""
    sample = 0
    while sample < len(lengths) - 2 and lengths[sample + 1] < length:
        sample += 1
    return sample, min((length - lengths[sample]) / (lengths[sample + 1] - lengths[sample]), 1.0)


@inner_kernel
def _between(rows: np.ndarray, place: tuple[int, float], joint: int) -> float:
    sample, share = place
    return rows[sample, joint] + share * (rows[sample + 1, joint] - rows[sample, joint])


@kernel
def follow(
    poses: np.ndarray,
    lengths: np.ndarray,
    tangents: np.ndarray,
    speeds: np.ndarray,
    response: np.ndarray,
    limits: np.ndarray,
    ahead: np.ndarray,
) -> np.ndarray:
    joints = len(response)
    commands = np.empty((len(ahead), joints))
    pose = np.empty(joints)
    velocity = np.empty(joints)
    across = np.empty(joints)
    most = SPEEDING_UP * TICK * np.minimum(limits[ACCELERATION], BRISKEST)  # change of velocity in a tick
    for arm in range(len(ahead)):
        # Where a joint that lags would coast to moves just as it is commanded, so that is what is steered.
        for joint in range(joints):
            lag = TICK * max(-1 / response[joint, DECAY] - 1, 0.0)
            pose[joint] = ahead[arm, joint] + lag * ahead[arm, joints + joint]
            velocity[joint] = ahead[arm, 2 * joints + joint] / slowness(response, joint)
        length = _nearest(poses, lengths, pose)
        here = _locate(lengths, length)
        speed = 0.0
        for joint in range(joints):
            speed += velocity[joint] * _between(tangents, here, joint)
        speed = max(speed, 0.0)
        soon = _locate(lengths, length + speed * TICK)
        sample, share = soon
        allowed = sqrt(speeds[sample] ** 2 + share * (speeds[sample + 1] ** 2 - speeds[sample] ** 2))
        wanted = min(max(allowed, CREEP), PULL * (lengths[-1] - length))

        # Getting back onto the path may take half of each joint's acceleration. The rest sets the speed along it.
        slowest = 0.0
        for joint in range(joints):
            error = _between(poses, here, joint) - pose[joint]
            pull = np.sign(error) * min(PULL * abs(error), sqrt(0.6 * most[joint] / TICK * abs(error)))
            drift = velocity[joint] - speed * _between(tangents, here, joint)
            across[joint] = drift + min(max(pull - drift, -most[joint] / 2), most[joint] / 2)
            tangent = _between(tangents, soon, joint)
            if abs(tangent) > 1e-6:
                room = np.sign(tangent) * (velocity[joint] - across[joint]) + most[joint]
                top = SPEEDING_UP * limits[SPEED, joint] - np.sign(tangent) * across[joint]
                wanted = min(wanted, room / abs(tangent), top / abs(tangent))
                slowest = max(slowest, speed - most[joint] / abs(tangent))
        for joint in range(joints):
            change = max(wanted, slowest) * _between(tangents, soon, joint) + across[joint] - velocity[joint]
            change = min(max(change, -most[joint]), most[joint])
            commands[arm, joint] = (velocity[joint] + change) * slowness(response, joint)
    return commands
