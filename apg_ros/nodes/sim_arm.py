"""``sim_arm``: a simulated Gen3 Lite in a scene, in real time."""

import sys
from typing import Any

from rcl_interfaces.msg import SetParametersResult
from rclpy.parameter import Parameter
from rclpy.time import Time
from rosgraph_msgs.msg import Clock

from apg_ros.arm.robot import gen3_lite
from apg_ros.backends.interface import Reading
from apg_ros.backends.servo import STEP
from apg_ros.backends.simulators import open_simulator
from apg_ros.files.scene import load_scene
from apg_ros.ros.arm_node import LONGEST_STEP, ArmNode
from apg_ros.ros.process import run

CLOCK = "/clock"


class SimArmNode(ArmNode):
    """With ``use_sim_time``, this node is the source of that time."""

    def __init__(self, name: str) -> None:
        super().__init__(name, gen3_lite(), ["sim", "cell"])
        cell = self.configuration.settings.cell
        self._scene = load_scene(self.declare_file("scene", "Path of the scene file."), with_trials=False, cell=cell)
        simulator = self.declare("simulator", "mujoco", "The physics engine: gazebo or mujoco.")
        self._simulator = open_simulator(simulator, self._scene.obstacles, self.configuration.sim, cell, self.robot)
        self.add_on_set_parameters_callback(_keep_cell)
        self._simulator.reset(self._scene.start)
        self._clock_out = self.create_publisher(Clock, CLOCK, 1) if self.get_parameter("use_sim_time").value else None
        self._epoch = 0 if self._clock_out else self.get_clock().now().nanoseconds  # when the simulator's time was 0
        self._published = 0.0  # s on the simulator's clock
        self.offer("reset", self._reset)
        self.serve(self._simulator)
        if self._clock_out:
            self.longest_step = 2 * STEP  # so on a busy machine the clock slows down, and does not stall and leap
            self.every(STEP, self._publish_clock)  # a coarser clock would make the adapter's ticks uneven

    def tuned(self, changes: dict[str, Any]) -> None:
        self._simulator.tune(self.configuration.sim)

    def publish(self, reading: Reading) -> None:
        if reading.time > self._published:  # two timers that fire together find no physics step between them
            self._published = reading.time
            behind = self.get_clock().now().nanoseconds - self.now().nanoseconds
            if not self._clock_out and behind > LONGEST_STEP * 1e9:  # a stall, which the simulator did not make up for
                self._epoch += behind
            super().publish(reading)

    def now(self) -> Time:
        """The simulator's own time, which fits its state exactly however late this node runs."""
        return Time(nanoseconds=self._epoch + round(self._published * 1e9))

    def rivalry(self) -> str:
        if self._clock_out and self.count_publishers(self._clock_out.topic_name) > 1:
            return f"{CLOCK} has a second publisher; end it, or give each simulation a ROS_DOMAIN_ID of its own"
        return super().rivalry()

    def _publish_clock(self) -> None:
        assert self._clock_out
        self.catch_up()
        self._clock_out.publish(Clock(clock=Time(seconds=self.elapsed).to_msg()))

    def _reset(self) -> str:
        self._simulator.reset(self._scene.start)
        return "back at the scene's start"


def _keep_cell(parameters: list[Parameter]) -> SetParametersResult:
    for parameter in parameters:
        if parameter.name.startswith("cell."):
            reason = f"{parameter.name} is built into the simulated world; set it in params_file, and launch again"
            return SetParametersResult(successful=False, reason=reason)
    return SetParametersResult(successful=True)


def main() -> int:
    return run("sim_arm", SimArmNode)


if __name__ == "__main__":
    sys.exit(main())
