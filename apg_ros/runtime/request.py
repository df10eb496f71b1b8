"""When a goal counts as asked for: a repeat is no new request, and a request does not last for ever."""

import numpy as np

from apg_ros.policy.policy import Goal
from apg_ros.runtime.errand import JITTER

REPEAT = 1.5  # s: the same goal again this soon is a publisher repeating itself
SLOWEST_STREAM = 3.0  # s between two goals that come while the arm is on its way
STREAM_STEP = 0.02  # m between two goals of one stream, such as a detector's
LONGEST_BLOCK, LONGEST_WAIT = 10.0, 30.0  # s: once the arm has stood for this long, nobody expects it to set off


def same_goal(first: Goal, second: Goal, tolerance: float = JITTER) -> bool:
    """Whether two goals lie within ``tolerance`` m, and ask for the same orientation or for none."""
    if first.orientation_binds != second.orientation_binds:
        return False
    if first.orientation_binds and abs(first.orientation @ second.orientation) < 0.9999:
        return False
    return bool(np.linalg.norm(first.position - second.position) < tolerance)


class GoalStream:
    """Follows the goals that are heard, to tell a publisher that goes on repeating itself from a new request."""

    def __init__(self) -> None:
        self._last: Goal | None = None
        self._heard = -np.inf
        self._pause = REPEAT  # s of silence that end the stream

    def continues(self, goal: Goal, now: float, under_way: bool) -> bool:
        """Take in a goal, and say whether it carries on from the last."""
        near = self._last is not None and same_goal(goal, self._last, STREAM_STEP)
        interval = now - self._heard
        self._last = goal
        self._heard = now
        if near and under_way and interval < SLOWEST_STREAM:
            self._pause = max(REPEAT, 1.5 * interval)
        if near and interval < self._pause:
            return True
        self._pause = REPEAT
        return False


class Expiry:
    """Says when the arm has stood still for too long since it was last asked to move."""

    def __init__(self) -> None:
        self._since = -np.inf
        self._blocked_since = np.inf

    def renew(self, now: float) -> None:
        self._since = now
        self._blocked_since = np.inf

    def overdue(self, now: float, blocked: bool = False) -> str:
        """How long the arm has stood, in words, if that is too long; else empty."""
        if blocked:
            self._blocked_since = min(self._blocked_since, now)
            if now - self._blocked_since > LONGEST_BLOCK:
                return f"blocked for {LONGEST_BLOCK:g} s"
        return f"at a standstill for {now - self._since:.0f} s" if now - self._since > LONGEST_WAIT else ""
