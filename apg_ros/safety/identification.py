"""Set-membership identification: which arms of the envelope could have made the motion that was seen.

The envelope is cut into cells of delay, gain and lag. Each cell carries the lowest and highest velocities that its arms
could have by now, and is dropped once a measured velocity falls outside them. No learned model has a say in this.
"""

from itertools import pairwise, product

import numpy as np

from apg_ros.arm.kinematics import ACCELERATION, SPEED
from apg_ros.arm.robot import TICK
from apg_ros.dynamics.response import HISTORY, SENT, VELOCITY
from apg_ros.jit import inner_kernel, kernel
from apg_ros.safety.envelope import DEAD_BAND, DROOP, ENVELOPE, WEAKEST_BRAKING, Bounds, least_target, pace_of

NOISE = 0.005  # rad/s by which a measured velocity may be wrong
TELLING = 0.15  # rad/s from which that leaves the gain known to a few per cent
JITTER = 0.5  # ticks by which a measurement's time may be wrong
# Feedback that is rougher than that drops every cell. Each time, the tolerance grows, and then it slowly shrinks back.
GROWTH = 1.5
MOST_TOLERANCE = 20.0
RECOVERY = 0.9995
SLIGHT_DROOP = 0.06  # share of the gain, up to which the joints are taken to be alike

# Columns of a cell, and its kinds: the second has a dead band and sag, and the third droop as well.
LEAST_DELAY, MOST_DELAY, LEAST_GAIN, MOST_GAIN, LEAST_LAG, MOST_LAG, MOST_PACE, LEAST_PACE, KIND = range(9)
LOSSLESS, SAGGING, DROOPING = range(3)
GAINS, GAIN_CELL = np.linspace(ENVELOPE.least_gain, ENVELOPE.most_gain, 42, retstep=True)


def _cells() -> np.ndarray:
    """Cells a tick of delay wide, and then cells in which the delay may be anything at any moment."""
    delays = [*pairwise(range(ENVELOPE.most_delay + 1)), (0, ENVELOPE.most_delay)]
    gains = pairwise(GAINS)
    lags = pairwise(ENVELOPE.most_lag * np.array([0, 0.06, 0.12, 0.22, 0.35, 0.5, 0.7, 1]))
    cells = product(delays, gains, lags, (LOSSLESS, SAGGING, DROOPING))
    return np.array([(*delay, *gain, *lag, *map(pace_of, lag), kind) for delay, gain, lag, kind in cells])


CELLS = _cells()


class FeasibleSet:
    """Narrows ``bounds`` as the arm moves. When no arm with a steady delay is left, it starts again from all.

    The simplest kind of arm that is left sets the bounds, since droop could hide a higher gain for ever. The speed
    limits always allow for a dead band and sag. Drooping arms are followed only after a first surprise.
    """

    def __init__(self, joints: int) -> None:
        self.bounds = ENVELOPE
        self._cells = np.flatnonzero(CELLS[:, KIND] != DROOPING)  # those that are left
        self._ranges = np.zeros((len(CELLS), 2, joints))  # their lowest and highest velocities, rad/s
        self._velocities = np.zeros((3, joints))  # the latest measured, newest first
        self._tolerance = 1.0  # times NOISE and JITTER
        self._unaligned = HISTORY  # ticks until the commands on record are evenly spaced again
        self._surprised = False
        self._anchored = False  # whether the first cell's range stands for all
        self._hidden_gain = 0.0  # the most that the gain can be, behind a dead band and sag that have not shown yet
        # The range of speeds that a joint has held steady, rad/s, which is where the gain has shown.
        self._least_held_speed = np.inf
        self._most_held_speed = 0.0

    def bounds_at(self, speed: float, limit: float) -> Bounds:
        """``bounds`` for commands of up to ``speed``, rad/s, at which the arm may have more gain than it has shown.

        ``limit``, rad/s, is the lowest of the joints' speed limits.
        """
        speed = max(speed, DEAD_BAND)
        top_gain = self.bounds.top_gain
        hidden_gain = self._hidden_gain
        gain = hidden_gain - DEAD_BAND / speed  # what hides a gain also takes from it
        if hidden_gain * speed > limit:  # a joint may get to its limit, so leave room for the measurements' errors
            gain = max(gain, top_gain + 2 * self._tolerance * NOISE / limit)
        if hidden_gain >= ENVELOPE.most_gain:
            # Cut off there, so less than the whole dead band may be hiding it. It can act beyond the speed held.
            shown = min(self._most_held_speed / top_gain, speed)
            gain = max(gain, (top_gain * shown + hidden_gain * (speed - shown)) / speed)
        gain = max(min(gain, hidden_gain), top_gain)
        most_gain = self.bounds.most_gain
        # An eager arm speeds up at its limits, which shows no gain. Droop may hide some below the speeds held.
        droop = DROOP * min(self._least_held_speed, speed, 1.0) if self.bounds.least_gain > 1 else 0.0
        lossy = self.bounds.lossy or droop > SLIGHT_DROOP
        unshown = max(gain - top_gain, most_gain / (1 - droop) - most_gain)
        # In whole cells, so that the same few sets of stops come up again and again. Their reserves cover the rest.
        most_gain = min(most_gain + GAIN_CELL * (unshown // GAIN_CELL), ENVELOPE.most_gain)
        return self.bounds._replace(most_gain=most_gain, top_gain=gain, lossy=lossy)

    def interrupt(self) -> None:
        """The next measurement does not follow on from the last."""
        self._unaligned = HISTORY

    def measure(self, state: np.ndarray, limits: np.ndarray) -> None:
        """Take in one arm state, a tick after the last."""
        commanded = np.count_nonzero(state[SENT:])
        if self._unaligned or not commanded:
            self._unaligned = self._unaligned - 1 if commanded else 0
            self._anchor(state[VELOCITY])
            return
        if self._anchored:
            self._ranges[1 : len(self._cells)] = self._ranges[0]
            self._anchored = False
        self._tolerance = max(RECOVERY * self._tolerance, 1.0)
        left = narrow(CELLS, self._cells, self._ranges, self._velocities, state, limits, self._tolerance)
        slowest, fastest = steady_speeds(self._velocities)
        self._least_held_speed = min(self._least_held_speed, slowest)
        self._most_held_speed = max(self._most_held_speed, fastest)
        if left == len(self._cells):
            return
        self._cells = self._cells[:left]
        cells = CELLS[self._cells]
        steady = cells[cells[:, MOST_DELAY] - cells[:, LEAST_DELAY] == 1]
        kind = steady[:, KIND].min(initial=DROOPING)
        steady = steady[steady[:, KIND] == kind]
        if len(steady) and (kind == LOSSLESS or self._surprised):
            least = steady.min(axis=0).tolist()
            most = steady.max(axis=0).tolist()
            delays = int(least[LEAST_DELAY]), int(most[MOST_DELAY])
            ranges = least[LEAST_GAIN], most[MOST_GAIN], least[LEAST_LAG], most[MOST_LAG]
            top_gain = float(cells[cells[:, KIND] <= kind, MOST_GAIN].max())
            self._hidden_gain = float(cells[cells[:, KIND] <= SAGGING, MOST_GAIN].max(initial=0))
            self.bounds = Bounds(*delays, *ranges, top_gain, bool(kind != LOSSLESS))
        else:
            self.bounds = ENVELOPE
            self._hidden_gain = 0.0
            self._least_held_speed = np.inf
            self._most_held_speed = 0.0
            self._surprised = True
            self._cells = np.arange(len(CELLS))
            self._tolerance = min(GROWTH * self._tolerance, MOST_TOLERANCE)
            # The last commands may have met a change of delay, which would mislead the new cells.
            self.interrupt()

    def _anchor(self, velocity: np.ndarray) -> None:
        """Judge nothing, and go on from this velocity."""
        doubt = self._tolerance * (NOISE + JITTER * np.abs(velocity - self._velocities[0]))
        self._ranges[0] = velocity - doubt, velocity + doubt
        self._velocities[:] = velocity
        self._anchored = True


@kernel
def steady_speeds(velocities: np.ndarray) -> tuple[float, float]:
    """Of the joints whose latest ``velocities``, one to a row, are alike: the lowest telling speed, and the highest."""
    slowest = np.inf
    fastest = 0.0
    for joint in range(velocities.shape[1]):
        latest = velocities[:, joint]
        if latest.max() - latest.min() < NOISE:
            speed = abs(latest[0])
            slowest = min(slowest, speed if speed > TELLING else np.inf)
            fastest = max(fastest, speed)
    return slowest, fastest


@inner_kernel
def _highest_next(velocity: float, target: float, least_pace: float, most_pace: float, most: float) -> float:
    """The highest velocity, a tick on, of a joint that heads for ``target`` and may change by ``most`` in a tick."""
    if target > velocity:
        return velocity + min(most_pace * (target - velocity), most)
    return velocity - min(least_pace * (velocity - target), WEAKEST_BRAKING * most)


@kernel
def narrow(
    table: np.ndarray,
    cells: np.ndarray,
    ranges: np.ndarray,
    velocities: np.ndarray,
    state: np.ndarray,
    limits: np.ndarray,
    tolerance: float,
) -> int:
    """Move ``ranges`` on a tick, and gather at the front the ``cells`` that explain ``state``. Returns how many."""
    joints = limits.shape[1]
    doubts = np.empty(joints)
    asked = np.empty((2, joints))
    for joint in range(joints):
        velocities[2, joint] = velocities[1, joint]
        velocities[1, joint] = velocities[0, joint]
        velocities[0, joint] = state[VELOCITY, joint]
        change = max(abs(velocities[0, joint] - velocities[1, joint]), abs(velocities[1, joint] - velocities[2, joint]))
        doubts[joint] = tolerance * (NOISE + JITTER * change)
    left = 0
    earliest = -1
    latest = -1
    for index in range(len(cells)):
        cell = cells[index]
        explains = True
        if table[cell, LEAST_DELAY] != earliest or table[cell, MOST_DELAY] != latest:  # cells come sorted by delay
            earliest = int(table[cell, LEAST_DELAY])
            latest = int(table[cell, MOST_DELAY])
            for joint in range(joints):
                asked[0, joint] = np.inf
                asked[1, joint] = -np.inf
                for age in range(earliest, latest + 1):
                    asked[0, joint] = min(asked[0, joint], state[SENT + age, joint])
                    asked[1, joint] = max(asked[1, joint], state[SENT + age, joint])
        least_gain = table[cell, LEAST_GAIN]
        most_gain = table[cell, MOST_GAIN]
        least_pace = table[cell, LEAST_PACE]
        most_pace = table[cell, MOST_PACE]
        for joint in range(joints):
            lowest = min(least_gain * asked[0, joint], most_gain * asked[0, joint])
            highest = max(least_gain * asked[1, joint], most_gain * asked[1, joint])
            if table[cell, KIND] != LOSSLESS:
                droop = DROOP / limits[SPEED, joint] if table[cell, KIND] == DROOPING else 0.0
                lowest = min(lowest, least_target(least_gain, asked[0, joint], joint, droop))
                highest = max(highest, least_target(least_gain, asked[1, joint], joint, droop))
            most = limits[ACCELERATION, joint] * TICK
            low = -_highest_next(-ranges[index, 0, joint], -lowest, least_pace, most_pace, most)
            high = _highest_next(ranges[index, 1, joint], highest, least_pace, most_pace, most)
            ranges[left, 0, joint] = max(low, velocities[0, joint] - doubts[joint])
            ranges[left, 1, joint] = min(high, velocities[0, joint] + doubts[joint])
            explains = explains and ranges[left, 0, joint] <= ranges[left, 1, joint]
        if explains:
            cells[left] = cell
            left += 1
    return left
