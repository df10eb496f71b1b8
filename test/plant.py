"""An arm in a few lines, which shares no code with the product's simulators."""

from collections import deque

import numpy as np

from apg_ros.backends.interface import Reading

TICK = 0.025
SPEED, ACCELERATION = np.array([1, 1, 1, 1, 1, 1.57]), np.array([1, 0.5, 0.4, 1, 10, 10])


class Plant:
    def __init__(self, delay=3, gain=1.0, lag=0.0, drag=lambda velocity: 0):
        self.delay, self.gain, self.drag = delay, gain, drag
        self.pace = 1 - np.exp(-TICK / lag) if lag else 1.0
        self.reset(np.zeros(6))

    def reset(self, pose):
        self.time, self.position, self.velocity, self.last = 0.0, np.array(pose, float), np.zeros(6), np.zeros(6)
        self.in_flight = deque([self.last] * self.delay)

    def command(self, velocities):
        self.last = np.array(velocities)

    def advance(self, duration):
        for _ in range(round(duration / TICK)):
            self.in_flight.append(self.last)
            target = np.clip(self.gain * self.in_flight.popleft(), -SPEED, SPEED)
            change = self.pace * (target - self.velocity) - self.drag(self.velocity)
            self.velocity = self.velocity + np.clip(change, -ACCELERATION * TICK, ACCELERATION * TICK)
            self.time, self.position = self.time + TICK, self.position + self.velocity * TICK

    def read(self):
        return Reading(self.time, self.position, self.velocity)


def dithered_ramps(seconds, seed=0):
    """Commands that ramp between -0.3 and 0.3 rad/s, with a little dither, within the acceleration limits."""
    random, time = np.random.default_rng(seed), np.arange(0, seconds, TICK)[:, None]
    periods = np.array([4.0, 6.5, 7.5, 4.7, 3.3, 2.9])
    ramps = 0.3 * 2 / np.pi * np.arcsin(np.sin(2 * np.pi * time / periods)) * random.choice([-1, 1], 6)
    return ramps + random.uniform(-1, 1, ramps.shape) * 0.15 * np.minimum(ACCELERATION, 2) * TICK
