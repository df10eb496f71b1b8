"""An arm in a few lines, which shares no code with the product's simulators. It goes as fast as it is told to."""

from collections import deque

import numba
import numpy as np

from apg_ros.backends.interface import Reading

TICK = 0.025
SPEED, ACCELERATION = np.array([1, 1, 1, 1, 1, 1.57]), np.array([1, 0.5, 0.4, 1, 10, 10])
LOADS = np.array([0, 0.86, 0.55, 0.27, 0.27, 0])


@numba.njit(cache=True)
def _follow(position, velocity, target, pace, braking, step, steps):
    """The position and velocity after each step."""
    states = np.empty((steps, 2, 6))
    for joint in range(6):
        angle, speed = position[joint], velocity[joint]
        for index in range(steps):
            change = pace * (target[joint] - speed)
            most = step * ACCELERATION[joint] * (braking if change * speed < 0 else 1)
            speed += min(max(change, -most), most)
            angle += step * speed
            states[index, 0, joint], states[index, 1, joint] = angle, speed
    return states


class Plant:
    """``delay`` is in ticks, and may be changed at any time. A tick is simulated in ``steps`` steps."""

    def __init__(self, delay=3, gain=1.0, lag=0.0, braking=1.0, drag=None, steps=1, losses=None):
        self.losses = losses  # a dead band, a droop, and a sag that comes and goes as each joint turns
        self.delay, self.gain, self.braking, self.drag, self.steps = delay, gain, braking, drag, steps
        self.pace = 1 - np.exp(-TICK / steps / lag) if lag else 1.0
        self.reset(np.zeros(6))

    def reset(self, pose):
        self.time, self.position, self.velocity = 0.0, np.array(pose, float), np.zeros(6)
        self.last, self.target = np.zeros(6), np.zeros(6)
        self.now, self.in_flight = 0, deque()  # in steps
        self.trail = []

    def command(self, velocities):
        self.last = np.array(velocities)

    def wanted(self):
        if self.losses is None:
            return self.gain * self.last
        dead_band, droop, sag = self.losses
        kept = 1 - droop * np.minimum(np.abs(self.last) / SPEED, 1) - sag * LOADS * np.cos(self.position) ** 2
        return np.sign(self.last) * np.maximum(self.gain * np.abs(self.last) - dead_band, 0) * kept

    def advance(self, duration):
        for _ in range(round(duration / TICK)):
            self.in_flight.append((self.now + round(self.delay * self.steps), self.wanted()))
            end = self.now + self.steps
            while self.now < end:
                while self.in_flight and self.in_flight[0][0] <= self.now:
                    self.target = self.in_flight.popleft()[1]
                steps = (min(self.in_flight[0][0], end) if self.in_flight else end) - self.now
                target = self.target - self.drag(self.velocity) / self.pace if self.drag else self.target
                states = _follow(
                    self.position, self.velocity, target, self.pace, self.braking, TICK / self.steps, steps
                )
                self.position, self.velocity = states[-1, 0], states[-1, 1]
                self.trail.append(states)
                self.now += steps
            self.time += TICK

    def read(self):
        return Reading(self.time, self.position, self.velocity)


def dithered_ramps(seconds, seed=0):
    """Commands that ramp between -0.3 and 0.3 rad/s, with a little dither, within the acceleration limits."""
    random, time = np.random.default_rng(seed), np.arange(0, seconds, TICK)[:, None]
    periods = np.array([4.0, 6.5, 7.5, 4.7, 3.3, 2.9])
    ramps = 0.3 * 2 / np.pi * np.arcsin(np.sin(2 * np.pi * time / periods)) * random.choice([-1, 1], 6)
    return ramps + random.uniform(-1, 1, ramps.shape) * 0.15 * np.minimum(ACCELERATION, 2) * TICK
