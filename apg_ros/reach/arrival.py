"""When a reach is over: it has arrived, or it is stuck. Arms are reviewed every few ticks, modelled or real.

Both arrive by staying settled at the goal. A real arm may also spend a while on the last millimetres, and since its
measured velocities are noisy, its stall is judged by its positions.
"""

from collections import deque

import numpy as np

from apg_ros.dynamics.macro_step import state_parts
from apg_ros.reach.joint_path import JointPath
from apg_ros.reach.nominal import Actor
from apg_ros.reach.situation import Situation

SETTLING = 6  # reviews in a row at the goal that count as arrival
CLOSING = 20  # the most that may be spent there on the last millimetres
TURNING = 50  # the most that a policy is given there to finish turning the tool
CLOSE_ENOUGH = 0.002  # m from the goal
EXACT_ENOUGH = 0.0003  # m, likewise, on a path: a grasp may follow
LEAST_GAIN = 0.1  # share of those in a review that counts as still closing in
STALLED = 0.01  # rad/s: below this, a joint is at a standstill
MODEL_STALLING = 6  # reviews in a row at a standstill after which a modelled arm is stuck
ARM_STALLING = 15  # reviews after which a real arm is stuck, if no joint has moved by more than LEAST_MOTION
LEAST_MOTION = 0.01  # rad


def may_turn(situation: Situation, actor: Actor | None) -> bool:
    """Whether the tool may go on turning once it is at the goal. Only the policy alone does that."""
    return actor is None and situation.minds_orientation


class _Progress:
    """The count of reviews in a row for which each arm has been settled at the goal."""

    def __init__(self, arms: int) -> None:
        self.settled_for = np.zeros(arms, int)

    def _count(self, settled: np.ndarray | bool) -> None:
        self.settled_for = np.where(settled, self.settled_for + 1, 0)

    def _has_waited(self, turning: bool, closing: bool = False) -> np.ndarray:
        if turning:
            return self.settled_for >= TURNING
        return self.settled_for >= (CLOSING if closing else SETTLING)


class ModelProgress(_Progress):
    """Of the arms in a forecast. With ``turning``, those that have arrived run on while their tools turn."""

    def __init__(self, arms: int, turning: bool) -> None:
        super().__init__(arms)
        self._turning = turning
        self._stalled_for = np.zeros(arms, int)

    def review(self, settled: np.ndarray, velocities: np.ndarray) -> None:
        self._count(settled)
        stalled = np.abs(velocities).max(axis=1) < STALLED
        self._stalled_for = np.where(stalled, self._stalled_for + 1, 0)

    @property
    def arrived(self) -> np.ndarray:
        return self._has_waited(turning=False)

    @property
    def finished(self) -> np.ndarray:
        return self._has_waited(self._turning) | (self._stalled_for >= MODEL_STALLING)

    def keep(self, arms: np.ndarray) -> None:
        """Go on with only some of the arms."""
        self.settled_for = self.settled_for[arms]
        self._stalled_for = self._stalled_for[arms]


class ArmProgress(_Progress):
    """Of the one arm that is being driven."""

    def __init__(self) -> None:
        super().__init__(1)
        self.arrived = False
        self.stuck = False
        self._poses: deque[np.ndarray] = deque(maxlen=ARM_STALLING)
        self._distance = np.inf  # m from the goal, when it was last settled

    def review(
        self, situation: Situation, actor: Actor | None, pose: np.ndarray, ahead: np.ndarray, settled: bool
    ) -> None:
        """``pose`` is as measured, and ``ahead`` is what ``anticipate`` makes of the arm's state."""
        self._count(settled)
        self._poses.append(pose.copy())
        if settled:
            poses, velocities, last_commands = state_parts(ahead)
            distance = situation.distance(poses)[0]
            enough = EXACT_ENOUGH if isinstance(actor, JointPath) else CLOSE_ENOUGH
            closing = distance > enough and self._distance - distance > LEAST_GAIN * enough
            turning = may_turn(situation, actor) and np.abs([velocities, last_commands]).max() > STALLED
            self._distance = distance
            self.arrived = bool(self._has_waited(turning, closing)[0])
        elif len(self._poses) == ARM_STALLING:
            self.stuck = bool(np.ptp(self._poses, axis=0).max() < LEAST_MOTION)
