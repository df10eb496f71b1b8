"""``sim_arm``: a simulated Gen3 Lite in a scene, in real time."""

import sys
from typing import Any

from std_srvs.srv import Trigger

from apg_ros.backends.simulators import open_simulator
from apg_ros.files.scene import load_scene
from apg_ros.nodes.arm_node import ArmNode
from apg_ros.nodes.base import run


class SimArmNode(ArmNode):
    def __init__(self) -> None:
        super().__init__("sim_arm", ["sim"])
        self._scene = load_scene(self.declare_file("scene", "Path of the scene file."), with_trials=False)
        self._simulator = open_simulator("mujoco", self._scene.obstacles, self.configuration.sim)
        self._simulator.reset(self._scene.start)
        self.create_service(Trigger, "sim_arm/reset", self._reset)
        self.serve(self._simulator)

    def tuned(self, changes: dict[str, Any]) -> None:
        self._simulator.tune(self.configuration.sim)

    def _reset(self, _: Trigger.Request, reply: Trigger.Response) -> Trigger.Response:
        self._simulator.reset(self._scene.start)
        reply.success, reply.message = True, "back at the scene's start"
        return reply


def main() -> int:
    return run(SimArmNode)


if __name__ == "__main__":
    sys.exit(main())
