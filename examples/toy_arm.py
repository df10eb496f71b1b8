"""What the examples drive. Put your own arm or simulator in its place."""

import numpy as np


class ToyArm:
    """Obeys three ticks late, and accelerates as a Gen3 Lite does. Its fingers always meet something 5 cm wide."""

    def __init__(self, position):
        self.position = np.array(position, float)
        self.velocity = np.zeros(6)
        self.closure = 0.0
        self._in_flight = [np.zeros(6)] * 3
        self._wanted_closure = 0.0

    def send(self, command):
        """Send joint velocities, rad/s, and let 25 ms pass."""
        self._in_flight.append(command)
        most = 0.025 * np.array([1, 0.5, 0.4, 1, 10, 10])
        self.velocity = self.velocity + np.clip(self._in_flight.pop(0) - self.velocity, -most, most)
        self.position = self.position + 0.025 * self.velocity
        self.closure += np.clip(self._wanted_closure - self.closure, -0.011, 0.011)

    def grip(self, closure):
        """Set the gripper moving: 0 opens it, and 1 closes it."""
        self._wanted_closure = min(closure, 0.5)
