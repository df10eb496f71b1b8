"""Drive an arm from your own loop, with no ROS."""

from pathlib import Path

import numpy as np
import yaml

from apg_ros import Adapter


class ToyArm:
    """Obeys three ticks late, and accelerates as a Gen3 Lite does. Put your own arm or simulator in its place."""

    def __init__(self, position):
        self.position = np.array(position, float)
        self.velocity = np.zeros(6)
        self._in_flight = [np.zeros(6)] * 3

    def send(self, command):
        """Send joint velocities, rad/s, and let 25 ms pass."""
        self._in_flight.append(command)
        most = 0.025 * np.array([1, 0.5, 0.4, 1, 10, 10])
        self.velocity = self.velocity + np.clip(self._in_flight.pop(0) - self.velocity, -most, most)
        self.position = self.position + 0.025 * self.velocity


examples = Path(__file__).parent
scene = yaml.safe_load((examples / "shelf.yaml").read_text())
arm = ToyArm(scene["start"])

with Adapter(examples / "policy/reach.yaml", blocking=True) as adapter:
    adapter.set_obstacles(scene["obstacles"])
    adapter.set_goal(scene["goal"])
    while adapter.status not in ("arrived", "blocked", "fault"):
        arm.send(adapter.step(arm.position, arm.velocity))
    print(f"{adapter.status}: {adapter.reason}")
