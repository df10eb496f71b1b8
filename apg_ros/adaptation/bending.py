"""Bends a motion that has its own timing round the obstacles, departing from it as little as will do.

The motion is the *reference*, with a pose each macro-step. What is found is an offset from it in joint space, a spline.
"""

import numpy as np

from apg_ros.adaptation.curves import spline_basis
from apg_ros.arm.gaps import obstacle_gaps
from apg_ros.arm.geometry import clearance, crowding
from apg_ros.arm.inverse_kinematics import pose_error
from apg_ros.arm.kinematics import ACCELERATION, SPEED, tool_position, tool_rotation
from apg_ros.arm.least_squares import LevenbergMarquardt, Quadratic, damped_least_squares
from apg_ros.dynamics.macro_step import DURATION
from apg_ros.reach.joint_path import BRISKEST
from apg_ros.reach.situation import Situation
from apg_ros.reach.skill import ROOMY

KNOT_SPACING = 0.45  # s
SMOOTHING = 0.006  # m: rounds off the kink of the departure's cost at zero
TURN_LEVER = 0.1  # m of departure for each rad that the tool is turned
JOINT_WEIGHT = 0.02  # per rad² of offset, for motions that leave the tool where it is
BLOCKED_WEIGHT = 0.12  # of a departure where the reference has no room, beside 1 where it has plenty
CROWDING_WEIGHT = 0.06
COASTING = 0.45  # s: about how far ahead of a slow arm the guard looks
USABLE = 0.8  # share of the limits on speed and acceleration that costs little
EXCESS_WEIGHT = 0.3  # of passing that by the whole limit
STRAIN_WEIGHT = 0.002  # of using the whole acceleration limit
SWERVES = np.array([[0, 0, 0.1], [0, 0, 0.22], [-0.12, 0, 0], [-0.25, 0, 0], [0.12, 0, 0], [0, 0.14, 0], [0, -0.14, 0]])
SWERVING = 1.5  # s that a first guess takes over one. They are in m: away from the base, round it, and up


class Departure:
    """The cost of being away from a reference. It grows in proportion, and not as a square, so zero is kept exactly."""

    def __init__(self, situation: Situation, reference: np.ndarray, lever: float = TURN_LEVER) -> None:
        self._world = world = situation.world
        self._reference = reference
        self._tools = tool_position(world, reference)[0]
        self._rotations = tool_rotation(world, reference)
        self._lever = lever
        room = obstacle_gaps(world, reference, ROOMY) / ROOMY
        self._weights = BLOCKED_WEIGHT + (1 - BLOCKED_WEIGHT) * room.clip(0, 1) ** 4

    def __call__(self, samples: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For rows of offsets, rad, from those samples of the reference: the cost, its gradient, and a Hessian."""
        poses = self._reference[samples] + offsets
        errors, jacobians = pose_error(
            self._world, poses, self._tools[samples], self._rotations[samples], self._lever, False
        )
        distances = np.sqrt(
            np.square(errors).sum(axis=1) + JOINT_WEIGHT**2 * np.square(offsets).sum(axis=1) + SMOOTHING**2
        )
        weights = self._weights[samples]
        steepness = (weights / distances)[:, None]
        gradients = steepness * ((errors[:, None] @ jacobians)[:, 0] + JOINT_WEIGHT**2 * offsets)
        squares = jacobians.transpose(0, 2, 1) @ jacobians + JOINT_WEIGHT**2 * np.eye(offsets.shape[1])
        return weights * (distances - SMOOTHING), gradients, steepness[..., None] * squares


def blocked_samples(situation: Situation, reference: np.ndarray) -> np.ndarray:
    """Where a reference is too near something for the policy to be left alone. It may stay as near as it begins."""
    gaps = clearance(situation.world, reference, situation.policy_clearance, DURATION * np.arange(len(reference)))[0]
    return gaps < max(gaps[0], situation.settings.guard.margin) - 1e-3


def swerves(situation: Situation, reference: np.ndarray) -> np.ndarray:
    """First guesses at the offsets, (guesses, samples, joints): the tool swerves where the reference is blocked."""
    world = situation.world
    times = DURATION * np.arange(len(reference))
    away = np.abs(times[:, None] - times[blocked_samples(situation, reference)]).min(axis=1, initial=np.inf)
    shares = (1 + np.cos(np.pi * np.minimum(away / SWERVING, 1))) / 2
    tools = tool_position(world, reference)[0]
    jacobians = pose_error(world, reference, tools, tool_rotation(world, reference), TURN_LEVER, False)[1]
    azimuths = np.arctan2(tools[:, 1], tools[:, 0])[:, None]
    outwards, round_the_base, up = SWERVES.T
    wanted = np.zeros((len(reference), 6, len(SWERVES)))
    wanted[:, 0] = np.cos(azimuths) * outwards - np.sin(azimuths) * round_the_base
    wanted[:, 1] = np.sin(azimuths) * outwards + np.cos(azimuths) * round_the_base
    wanted[:, 2] = up
    return (shares[:, None, None] * damped_least_squares(jacobians, wanted, 0.03)).transpose(2, 0, 1)


class Bending:
    """Offsets that begin at ``first``, rad, changing at ``rate``, rad/s. If ``returns``, they end at zero."""

    def __init__(
        self,
        situation: Situation,
        reference: np.ndarray,
        first: np.ndarray,
        rate: np.ndarray,
        returns: bool,
        lever: float = TURN_LEVER,
    ) -> None:
        self._situation = situation
        self._reference = reference
        self._departure = Departure(situation, reference, lever)
        duration = DURATION * (len(reference) - 1)
        points = max(round(duration / KNOT_SPACING), 2) + 3
        basis = spline_basis(len(reference), points)
        self._given = basis[:, :2] @ [first, first + rate * duration / (points - 3) / 3]
        self._basis = basis[:, 2 : -2 if returns else None]
        identity = np.eye(len(reference))
        self._velocities = np.asarray(np.gradient(identity, DURATION, axis=0))  # from poses, as is the next
        self._accelerations = np.pad(np.diff(identity, 2, axis=0), [(1, 1), (0, 0)]) / DURATION**2

    def improve(self, guesses: np.ndarray, iterations: int) -> np.ndarray:
        """Better offsets, (guesses, samples, joints), with the best first."""
        controls = np.linalg.pinv(self._basis) @ (guesses - self._given)
        solver = LevenbergMarquardt(self._evaluate, controls.reshape(len(controls), -1), damping=0.1)
        for _ in range(iterations):
            solver.step()
        best = solver.best
        return self._given + self._basis @ best.points.reshape(controls.shape)[best.costs.argsort()]

    def _evaluate(self, controls: np.ndarray) -> Quadratic:
        curves = len(controls)
        samples, points = self._basis.shape
        offsets = self._given + self._basis @ controls.reshape(curves, points, -1)
        poses = self._reference + offsets
        joints = poses.shape[-1]
        limits = self._situation.world.limits
        identity = np.eye(samples)
        coasted = identity + COASTING * self._velocities
        brisk = np.minimum(limits[ACCELERATION], BRISKEST)
        # Each term is a cost at each sample of some linear map of the poses.
        terms = [
            (identity, self._departure(np.tile(np.arange(samples), curves), offsets.reshape(-1, joints))),
            (identity, self._crowding(poses, 0.0)),
            (coasted, self._crowding(coasted @ poses, COASTING)),
            (self._velocities, _strain(self._velocities @ poses, limits[SPEED], 0.0)),
            (self._accelerations, _strain(self._accelerations @ poses, brisk, STRAIN_WEIGHT)),
        ]
        costs = np.zeros(curves)
        gradient = np.zeros((curves, points, joints))
        blocks = np.zeros((curves, points * points, joints * joints))
        for mapping, (cost, slopes, hessians) in terms:
            basis = mapping @ self._basis
            costs += cost.reshape(curves, samples).sum(axis=1)
            gradient += basis.T @ slopes.reshape(curves, samples, joints)
            blocks += (basis[:, :, None] * basis[:, None]).reshape(samples, -1).T @ hessians.reshape(
                curves, samples, -1
            )
        hessian = blocks.reshape(curves, points, points, joints, joints).transpose(0, 1, 3, 2, 4)
        return Quadratic(controls, costs, gradient.reshape(curves, -1), hessian.reshape(curves, points * joints, -1))

    def _crowding(self, poses: np.ndarray, later: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        settings = self._situation.settings
        times = np.tile(later + DURATION * np.arange(poses.shape[1]), len(poses))
        margin = settings.guard.margin + settings.cost.margin
        costs, gradients, hessians = crowding(self._situation.world, poses.reshape(len(times), -1), times, margin)
        weight = 2 * CROWDING_WEIGHT * settings.cost.obstacle
        return weight * costs, weight * gradients, weight * hessians


def _strain(rates: np.ndarray, limits: np.ndarray, weight: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The cost of speeds or accelerations: ``weight`` times their squared share of ``limits``, and more near those."""
    shares = rates / limits
    excess = shares - shares.clip(-USABLE, USABLE)
    costs = (weight * shares**2 + EXCESS_WEIGHT * excess**2).sum(axis=-1)
    curvatures = 2 * (weight + EXCESS_WEIGHT * (excess != 0)) / limits**2
    return costs, 2 * (weight * shares + EXCESS_WEIGHT * excess) / limits, curvatures[..., None] * np.eye(len(limits))
