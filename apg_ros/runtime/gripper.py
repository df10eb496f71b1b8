"""The gripper as the loop knows it: how far it is closed, and how its last stroke has gone."""

import numpy as np

from apg_ros.runtime.inputs import Clock

TREMOR = 0.004  # of the closure; a smaller change is no motion
SETTLED = 0.2  # s without motion after which the fingers are at rest
RESPONSE = 1.5  # s in which they must begin to move
THERE = 0.03  # of the closure, from what was asked for
SHAPE_STEP = 0.02  # of the closure, between two sets of collision shapes: 1.4 mm at the fingertips


class Gripper:
    """A closure is from 0, open, to 1, closed."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self.closure: float | None = None  # as measured; None until it has been
        self.shape = 0.0  # the closure that the collision shapes have
        self.command: float | None = None  # what to send it now, if anything
        self.target = 0.0  # what it was last asked for
        self._rested_at = 0.0  # the closure when it last moved,
        self._moved = -np.inf  # and when that was
        self._measured = 0.0
        self._asked = -np.inf

    def measure(self, closure: float) -> bool:
        """Returns whether the collision shapes have changed."""
        if abs(closure - self._rested_at) > TREMOR:
            self._moved = -np.inf if self.closure is None else self._clock()
            self._rested_at = closure
        self.closure = closure
        self._measured = self._clock()
        changed = abs(closure - self.shape) > 0.6 * SHAPE_STEP
        if changed:
            self.shape = SHAPE_STEP * round(closure / SHAPE_STEP)
        return changed

    def is_at(self, closure: float) -> bool:
        return self.closure is not None and abs(self.closure - closure) < THERE

    def ask(self, closure: float) -> None:
        self.command = self.target = closure
        self._asked = self._clock()

    @property
    def responded(self) -> bool:
        """Whether the fingers have moved since they were last asked to."""
        return self._moved >= self._asked

    @property
    def busy(self) -> bool:
        """Whether the fingers are moving, or may be about to. Silence is no sign that they are at rest."""
        if self.responded:
            return self._measured - self._moved < SETTLED
        return self._measured - self._asked < RESPONSE
