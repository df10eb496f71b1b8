"""Where the arm has lately been, so that a message can be read as of its stamp."""

from collections import deque
from collections.abc import Iterable

import numpy as np

from apg_ros.errors import InputError

KEPT = 700  # poses, which is over 10 s
AHEAD = 0.2  # s past the last pose for which it may stand in
STANDING = 0.003  # rad within which the arm has not moved


class PoseHistory:
    def __init__(self) -> None:
        self._rows: deque[np.ndarray] = deque(maxlen=KEPT)  # each a time, s, and the joint angles, rad
        self._table = np.empty(0)

    def __bool__(self) -> bool:
        return bool(self._rows)

    def extend(self, poses: Iterable[tuple[float, np.ndarray]]) -> None:
        for time, pose in poses:
            while self._rows and self._rows[-1][0] >= time:  # the clock has gone back
                self._rows.pop()
            self._rows.append(np.append(time, pose))
        self._table = np.array(self._rows)

    def at(self, moment: float | None) -> np.ndarray:
        """The pose, rad, at ``moment`` s, or else the latest. Raises ``InputError`` if it is not known."""
        if not self._rows:
            raise InputError("no joint states have come")
        times = self._table[:, 0]
        poses = self._table[:, 1:]
        if moment is None:
            return poses[-1].copy()
        too_early = moment < times[0] - AHEAD and np.ptp(poses, axis=0).max() > STANDING
        if too_early or moment > times[-1] + AHEAD:
            raise InputError(f"there are no joint states for its time, {moment:.1f} s; check its stamp and the clocks")
        return np.array([np.interp(moment, times, joint) for joint in poses.T])
