"""Whether joint states can be believed: an arm cannot jump, and it follows its commands."""

from collections import deque

import numpy as np
from numpy.typing import ArrayLike

from apg_ros.arm.robot import TICK, Robot
from apg_ros.dynamics.response import LONGEST_DELAY
from apg_ros.errors import ArmError, InputError
from apg_ros.safety.envelope import ENVELOPE

# Beyond these, a number is in other units or wrong.
PAST_LIMIT = 0.2  # rad
OVERSPEED = 3.0  # times the speed limit
JUMP = 0.02  # rad of error in a position
UNEVEN = 0.1  # s of error in the time between two states
ACTING = LONGEST_DELAY + 3  # ticks within which a command has shown, on the latest and laggiest arm
# Ticks of commands that are looked at, rad that they must ask for, and ticks over which a speed is worked out.
# A brisk joint is judged sooner than a slow one.
SPANS = (10, 0.01, 4), (50, 0.025, 12)
SUSTAINED = 0.65  # the quantile at which a span's commands are capped
WAVER = 0.01  # rad/s that a command may go the other way
FOLLOWING = 0.15  # share of what was asked
SPEED_NOISE = 0.01  # rad/s gained that prove nothing
TURNING = 0.012  # rad/s gained beyond that, which show a joint at work
BRISK = 0.1  # rad/s from which a tick can be timed by the motion in it
TIMED_TICKS = 15


def check_position(robot: Robot, position: ArrayLike) -> np.ndarray:
    """A copy of the joints' positions, rad, or an ``InputError`` that says why they cannot be this arm's."""
    return _in_range(robot, position, robot.position_limit + PAST_LIMIT, "position", "rad, from -π to π")


def check_velocity(robot: Robot, velocity: ArrayLike) -> np.ndarray:
    """Likewise, in rad/s."""
    return _in_range(robot, velocity, OVERSPEED * robot.speed_limit, "velocity", "rad/s")


def _in_range(robot: Robot, given: ArrayLike, most: np.ndarray, kind: str, unit: str) -> np.ndarray:
    values = np.array(given, float)
    if values.shape != most.shape:
        raise InputError(f"the {kind} must be {len(most)} numbers, one for each joint, not the shape {values.shape}")
    for index in np.flatnonzero(~(np.abs(values) <= most)):
        problem = f"is far past its limit; give it in {unit}" if np.isfinite(values[index]) else "is not a number"
        raise InputError(f"the {kind} of {robot.joints[index]} {problem}")
    return values


def jumped(robot: Robot, position: np.ndarray, velocity: np.ndarray, later: np.ndarray, interval: float) -> bool:
    """Whether no arm in this state could be at ``later``, rad, about ``interval`` s on."""
    longest = interval + UNEVEN
    coasted = velocity * longest
    gained = JUMP + np.minimum(robot.acceleration_limit * longest / 2, 2 * robot.speed_limit) * longest
    moved = later - position
    return bool(((moved < np.minimum(coasted, 0) - gained) | (moved > np.maximum(coasted, 0) + gained)).any())


def _rise(values: np.ndarray) -> np.ndarray:
    """The most by which each column rises from an earlier row to a later one."""
    return (values - np.minimum.accumulate(values)).max(axis=0)


class FollowingCheck:
    """Compares the way that each joint was told to go with the way that it went."""

    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self._ticks: deque[tuple[np.ndarray, np.ndarray]] = deque(maxlen=SPANS[-1][0] + ACTING + SPANS[-1][2])

    def add(self, position: np.ndarray, command: np.ndarray) -> None:
        self._ticks.append((position, command))

    def forget(self) -> None:
        self._ticks.clear()

    def stuck_joint(self) -> str:
        """The name of a joint that does not follow; empty if all do."""
        if len(self._ticks) <= ACTING:
            return ""
        poses, commands = np.array(self._ticks).transpose(1, 0, 2)
        for span, least, smoothing in SPANS:
            if len(commands) < span + ACTING:
                break
            sent = commands[-span - ACTING : -ACTING]
            direction = np.sign(sent.sum(axis=0))
            sent = np.sort(sent * direction, axis=0)
            # A slow joint can follow neither a brief peak nor commands that go both ways.
            asked = TICK * np.minimum(sent, sent[int(SUSTAINED * len(sent))]).sum(axis=0)
            asked[sent[0] <= -WAVER] = 0
            way = poses[-span - ACTING - smoothing :] * direction
            # A joint that lags, or has to turn round first, gains speed before it gets anywhere.
            speeds = (way[smoothing:] - way[:-smoothing]) / (smoothing * TICK)
            gained = np.maximum(_rise(speeds) - SPEED_NOISE, 0)
            gone = _rise(way[-span - ACTING :]) + ENVELOPE.most_lag * gained
            for joint in np.flatnonzero((asked > least) & (gone < FOLLOWING * asked) & (gained < TURNING)):
                return self._robot.joints[joint]
        return ""


class RateCheck:
    """Works out the arm's own time between joint states, which are meant to come once a tick, from how far it went."""

    def __init__(self) -> None:
        self._last: tuple[np.ndarray, np.ndarray] | None = None
        self._intervals: list[float] = []  # s

    def check(self, position: np.ndarray, velocity: np.ndarray) -> None:
        """Raise ``ArmError`` if they plainly come at another rate."""
        last = self._last
        self._last = (position, velocity)
        if last is None:
            return
        speed = (velocity + last[1]) / 2
        if speed @ speed > BRISK**2:
            self._intervals.append((position - last[0]) @ speed / (speed @ speed))
        if len(self._intervals) == TIMED_TICKS:
            interval = float(np.median(self._intervals))
            self._intervals.clear()
            if not TICK / 1.5 < interval < 1.5 * TICK:
                raise ArmError(
                    f"by its velocities, the arm moves for {1000 * interval:.0f} ms between two steps; "
                    f"step once every {1000 * TICK:g} ms, with the velocities in rad/s"
                )
