"""Estimates an obstacle's velocity from its reported positions."""

from collections import deque

import numpy as np

MEMORY = 0.65  # s of reports that are used, and after which an unreported obstacle counts as standing
SLOWEST = 0.015  # m/s: below this it is jitter
FASTEST = 2.0  # m/s: above this the thing was simply put elsewhere
SIGNIFICANCE = 5.0  # standard errors that the speed must stand clear of zero


class Track:
    def __init__(self) -> None:
        self._reports: deque[tuple[float, np.ndarray]] = deque(maxlen=64)

    def report(self, time: float, position: np.ndarray) -> np.ndarray:
        """Take in a position, m, and return the velocity, m/s: zeros unless the motion is steady and plain to see."""
        reports = self._reports
        reports.append((time, position))
        while not 0 <= time - reports[0][0] <= MEMORY:
            reports.popleft()
        span = time - reports[0][0]
        if len(reports) < 4 or span < 0.15 or np.abs(position - reports[0][1]).max() < SLOWEST * span / 2:
            return np.zeros(3)
        times, positions = (np.array(column) - np.mean(column, axis=0) for column in zip(*reports, strict=True))
        velocity = times @ positions / (times @ times)
        scatter = np.square(positions - np.outer(times, velocity)).sum() / (len(times) - 2)
        least = max(SLOWEST, SIGNIFICANCE * np.sqrt(scatter / (times @ times)))
        return velocity if least < np.linalg.norm(velocity) < FASTEST else np.zeros(3)
