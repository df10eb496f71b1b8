"""The arms on which the guard holds, and the stops that it checks for them.

Each joint is a velocity servo: it heads for ``gain`` times the command of ``delay`` ago, with a first-order ``lag``,
within its acceleration limit. All joints share these three, and may lose some speed to a dead band, droop and sag.
docs/method.md states the envelope for users.
"""

from functools import lru_cache
from itertools import product
from math import ceil, exp, log
from typing import NamedTuple

import numpy as np

from apg_ros.arm.robot import TICK
from apg_ros.dynamics.response import DECAY, DELAY, DRIFT, FIRST, KNOT_COUNT, LEAD, LONGEST_DELAY, TRAVEL, steady_gain
from apg_ros.jit import inner_kernel


class Bounds(NamedTuple):
    """What an arm may be like."""

    least_delay: int  # ticks
    most_delay: int
    least_gain: float
    most_gain: float
    least_lag: float  # s
    most_lag: float
    top_gain: float  # the most that the gain can be, however the delay has wandered: what the speed limits rest on
    lossy: bool = False  # whether its joints have shown that they each fall short of that gain


# The delay is 0.25 s and a tick of transport, and the gains have 0.01 in reserve.
ENVELOPE = Bounds(0, LONGEST_DELAY, 0.49, 1.51, 0.0, 0.2, 1.51)
WEAKEST_BRAKING = 0.8  # share of the acceleration limits
DEAD_BAND = 0.03  # rad/s that a joint may lose of any speed,
DROOP = 0.2  # the share of its gain that it may have lost at its speed limit,
SAG = 0.1  # and the share that it may lose in holding the arm out level
LOADS = 0.0, 0.9, 0.6, 0.3, 0.3, 0.0  # the most of that load that each of the Lite's joints bears
SUDDEN_DELAY = 8  # ticks: at any moment, the delay may change to anything up to this

# Columns of a stop. Commands act after DELAY_BEFORE ticks until tick CHANGE, and then after DELAY_AFTER. The command in
# question is sent for HELD ticks, and zeros follow. PACE is the share of a step that the lag lets through in a tick.
# LOSING has a bit for each joint that loses all that it may.
DELAY_BEFORE, CHANGE, DELAY_AFTER, HELD, GAIN, PACE, BRAKING, LOSING = range(8)
EAGER = 2  # the row of the stop with the highest gain and the least lag
LOSERS = 0b000001, 0b000010, 0b000100, 0b001000, 0b110000, 0b000110  # those that are tried against the others
# Ranges so small that their ends need not be tried in every combination.
NARROW_DELAY = 4  # ticks
NARROW_GAIN = 0.15
NARROW_LAG = 0.075  # s
FALSE_LAG = 0.025  # s of lag that a dead band can pass for
GAIN_STEP = 0.4  # the widest gap between the gains that are tried: an obstacle could lie between their stops


@inner_kernel
def least_target(gain: float, command: float, joint: int, droop: float) -> float:
    """The velocity that a joint heads for if it loses all that it may, rad/s. ``droop`` is per rad/s of command."""
    kept = 1 - SAG * (LOADS[joint] if joint < len(LOADS) else 1.0) - min(droop * abs(command), DROOP)
    speed = max(gain * abs(command) - DEAD_BAND, 0.0) * kept
    return speed if command > 0 else -speed


def pace_of(lag: float) -> float:
    """The share of a step that a joint with this lag, s, makes in a tick."""
    return 1 - exp(-TICK / lag) if lag else 1.0


def bounds_around(response: np.ndarray) -> Bounds:
    """About what the guard will know of an arm that is just like the model, once that arm has moved."""
    delay = int(response[0, DELAY])
    gains = steady_gain(response)
    least_gain = 0.98 * float(gains.min())
    most_gain = 1.02 * float(gains.max())
    lag = -TICK / log(max(1 + float(np.median(response[:, DECAY])), 1e-3))
    return Bounds(max(delay - 1, 0), min(delay + 1, LONGEST_DELAY), least_gain, most_gain, lag, lag + 0.04, most_gain)


def response_within(bounds: Bounds, joints: int) -> np.ndarray:
    """The response of the arm in the middle of ``bounds``."""
    pace = pace_of((bounds.least_lag + bounds.most_lag) / 2)
    response = np.zeros((joints, DRIFT + KNOT_COUNT))
    response[:, DELAY] = (bounds.least_delay + bounds.most_delay) // 2
    response[:, DECAY] = -pace
    response[:, FIRST] = pace * (bounds.least_gain + bounds.most_gain) / 2
    response[:, TRAVEL] = TICK
    response[:, LEAD] = TICK / 2
    return response


def stops_for(bounds: Bounds, reaction: float) -> np.ndarray:
    """The ways in which an arm within ``bounds`` may come to rest, with a watchdog that takes ``reaction`` s.

    The latest and the earliest come first, and then the most eager. An early stop is a danger too: a joint that stops
    short can leave the others to hit something. The rest lie between and beside those.
    """
    return _stops(bounds._replace(top_gain=0.0), reaction)


@lru_cache(maxsize=64)
def _stops(bounds: Bounds, reaction: float) -> np.ndarray:
    delay = bounds.most_delay
    likely = (bounds.least_delay + bounds.most_delay) // 2
    held = max(ceil(reaction / TICK - 1e-6), SUDDEN_DELAY + 1 - delay)  # a delay that grows also prolongs a command
    gains = (bounds.least_gain, bounds.most_gain)
    paces = (pace_of(max(bounds.least_lag - FALSE_LAG, 0)), pace_of(bounds.most_lag))
    short = (gains[0], paces[0])
    far = (gains[1], paces[1])
    eager = (gains[1], paces[0])
    middling = sum(gains) / 2, sum(paces) / 2
    weak = WEAKEST_BRAKING
    fair = (WEAKEST_BRAKING + 1) / 2
    full = 1.0
    stops = [
        (delay, 0, delay, held, *far, weak),
        (0, 0, 0, 1, *short, full),
        (likely, 0, likely, 1, *eager, weak),
        (likely, 0, likely, 1, *middling, full),
        (likely, likely // 2, 0, 1, *eager, weak),
        (likely, 0, likely, (held + 1) // 2, *middling, fair),
        (delay, 0, delay, held, *short, full),
    ]
    if bounds.least_delay < SUDDEN_DELAY:  # the delay may grow just after this command, or be growing already
        stops += [(bounds.least_delay, bounds.least_delay + 1, SUDDEN_DELAY, 1, *eager, weak)]
        stops += [(min(delay, SUDDEN_DELAY), 0, SUDDEN_DELAY, 1, *far, weak)]
        stops += [(likely, (likely + 1) // 2, SUDDEN_DELAY, 1, *eager, fair)]
    if delay - bounds.least_delay > NARROW_DELAY:  # as just after a surprise, when any command may be the prolonged one
        ages = range(bounds.least_delay, min(delay, SUDDEN_DELAY))
        stops += [(age, 0, SUDDEN_DELAY, 1, *kind, weak) for age in ages for kind in (eager, middling, short)]
    if gains[1] - gains[0] > NARROW_GAIN or bounds.most_lag - bounds.least_lag > NARROW_LAG:
        steps = np.linspace(*gains, 2 + int((gains[1] - gains[0]) / GAIN_STEP)).tolist()
        corners = product(steps, paces, (*range(bounds.least_delay, delay, 2), delay))
        stops += [(ticks, 0, ticks, 1, gain, pace, fair) for gain, pace, ticks in corners]
    rows = [(*stop, 0) for stop in dict.fromkeys(stops)]
    if bounds.lossy or delay - bounds.least_delay > NARROW_DELAY:  # or while nothing is known
        losers = [*LOSERS, *(0b111111 - each for each in LOSERS), 0b111111]
        rows += [(*stops[kind], each) for kind in (0, EAGER) for each in losers]
    return np.array(rows, float)
