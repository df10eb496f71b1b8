"""The worst moments for the delay to change, given the commands in flight.

A delay that grows prolongs one command, and one that shrinks skips a run of them. The slow joints' commands are smooth,
so it hardly matters which. The last two joints can turn round within a few ticks, and for them it does.
"""

import numpy as np

from apg_ros.dynamics.response import SENT
from apg_ros.jit import inner_kernel
from apg_ros.safety.envelope import CHANGE, DELAY_AFTER, DELAY_BEFORE, HELD, SUDDEN_DELAY

WRIST = 4, 5  # the quick joints
WAYS = (1.0, 0.5), (1.0, -0.5), (-1.0, 0.5), (-1.0, -0.5)  # in which they may be carried too far; the last does less
SMOOTH = 0.15  # rad/s of ``roughness`` under which any moment is much like another


@inner_kernel
def roughness(state: np.ndarray, command: np.ndarray, delay: int) -> float:
    """The spread of the wrist's commands in flight and ``command``, rad/s, summed over its joints."""
    spread = 0.0
    for joint in WRIST:
        lowest = highest = command[joint]
        for age in range(delay):
            lowest = min(lowest, state[SENT + age, joint])
            highest = max(highest, state[SENT + age, joint])
        spread += highest - lowest
    return spread


@inner_kernel
def _along(way: tuple[float, float], state: np.ndarray, command: np.ndarray, delay: int, tick: int) -> float:
    """How fast the command that acts ``tick`` ticks from now takes the wrist that ``way``."""
    sent = command if tick == delay else state[SENT + delay - 1 - tick]
    return way[0] * sent[WRIST[0]] + way[1] * sent[WRIST[1]]


@inner_kernel
def worst_growth(way: tuple[float, float], state: np.ndarray, command: np.ndarray, stop: np.ndarray) -> None:
    """Make ``stop`` prolong the command that takes the wrist farthest that ``way``."""
    delay = int(stop[DELAY_BEFORE])
    worst = 0
    for tick in range(1, delay + 1):
        if _along(way, state, command, delay, tick) > _along(way, state, command, delay, worst):
            worst = tick
    stop[CHANGE] = worst + 1
    stop[DELAY_AFTER] = max(delay, SUDDEN_DELAY)
    stop[HELD] = 1


@inner_kernel
def worst_drop(way: tuple[float, float], state: np.ndarray, command: np.ndarray, stop: np.ndarray) -> None:
    """Make ``stop`` skip the run of commands that would have taken the wrist farthest back from that ``way``."""
    delay = int(stop[DELAY_BEFORE])
    stop[CHANGE] = 0
    stop[DELAY_AFTER] = delay
    stop[HELD] = 1
    begin = 0
    run = 0.0
    worst = 0.0
    for tick in range(delay + 1):
        if run >= 0:
            begin = tick
            run = 0.0
        run += _along(way, state, command, delay, tick)
        if run < worst:
            worst = run
            stop[CHANGE] = begin
            stop[DELAY_AFTER] = max(delay - (tick + 1 - begin), 0)
