"""Tells this program's control of the arm from another client's."""

import math

from apg_ros.backends.kortex.client import Feedback

RESPONSE = 0.5  # s from a motion's first command within which the arm reports being controlled


class Ownership:
    """The arm names the connection whose command last changed its state.

    Kinova does not say that a client's own identifier is that same number, so it is learned: it is the one that
    appears when the arm comes under control just after this program has set it moving.
    """

    def __init__(self) -> None:
        self._ours: int | None = None
        self._learned = False  # on the present connection
        self._set_off = -math.inf  # s on the steady clock

    def reconnected(self) -> None:
        self._learned = False

    def set_off(self, now: float) -> None:
        self._set_off = now

    def lost(self, before: Feedback, feedback: Feedback, driven: bool) -> bool:
        """Whether another client controls the arm, or has just stopped it while this program was driving it."""
        if not feedback.controlled:
            return driven and before.connection == self._ours and feedback.connection not in (0, self._ours)
        if not self._learned and not before.controlled and feedback.time - self._set_off < RESPONSE:
            self._ours = feedback.connection
            self._learned = True
        return feedback.connection != self._ours
