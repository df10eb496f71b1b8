"""Lines up joint states and commands, which come on separate topics and at their own rates."""

from collections import deque
from collections.abc import Iterator

import numpy as np

from apg_ros.arm.robot import TICK

SETTLE = 0.06  # s of newer joint states to wait for, so that nothing earlier is still on its way
LONGEST_GAP = 0.12  # s between two joint states that can be interpolated over


class Sampler:
    """Gives the arm's state at the moment of each command. Times are the senders', in s."""

    def __init__(self) -> None:
        self._states: deque[tuple[float, np.ndarray]] = deque(maxlen=4000)
        self._commands: deque[tuple[float, np.ndarray]] = deque(maxlen=200)
        self._last = -np.inf

    def add_state(self, time: float, position: np.ndarray, velocity: np.ndarray) -> None:
        if self._states and time <= self._states[-1][0]:  # the sender's clock went back
            self._states.clear()
            self._commands.clear()
        self._states.append((time, np.array([position, velocity])))

    def add_command(self, time: float, command: np.ndarray) -> None:
        self._commands.append((time, command))

    def ticks(self) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray, bool]]:
        """Position, velocity and command for each tick that is complete, and whether it follows on from the last."""
        states = self._states
        commands = self._commands
        while commands and len(states) > 1 and commands[0][0] + SETTLE < states[-1][0]:
            time, command = commands.popleft()
            while states[1][0] <= time:
                states.popleft()
            (then, before) = states[0]
            (later, after) = states[1]
            if then <= time and later - then < LONGEST_GAP:
                position, velocity = before + (time - then) / (later - then) * (after - before)
                follows = abs(time - self._last - TICK) < 0.6 * TICK
                self._last = time
                yield position, velocity, command, follows
