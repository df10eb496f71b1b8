"""``apg_adapter``: wraps the policy in a tunable network, and publishes guarded joint velocities."""

import gc
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
from geometry_msgs.msg import PointStamped
from rclpy.duration import Duration
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, String
from std_srvs.srv import Trigger
from visualization_msgs.msg import MarkerArray

from apg_ros.arm.model import nominal_fit, parse_fit
from apg_ros.arm.robot import TICK
from apg_ros.errors import InputError
from apg_ros.files.policy import Policy
from apg_ros.nodes import topics
from apg_ros.nodes.base import TunableNode, run
from apg_ros.nodes.joint_states import JointReader
from apg_ros.nodes.markers import MarkerScene, check_frame, vector
from apg_ros.nodes.telemetry import Telemetry
from apg_ros.reach.store import FILE_NAME, load_adapter, save_adapter
from apg_ros.reach.supervisor import STALE, Supervisor
from apg_ros.reach.warm_up import warm_up


class AdapterNode(TunableNode):
    def __init__(self) -> None:
        super().__init__("apg_adapter", ["reach", "guard", "cost", "learner"])
        policy = Policy(self.declare_file("policy", "Path of the policy file."))
        folder = self.declare(
            "adapter", "", "Folder that the adapter is loaded from at start, and saved to.", live=True
        )
        enabled = self.declare("enabled", False, "Whether the arm may move. Enabling discards the goal.", live=True)
        stored = folder and (Path(folder).expanduser() / FILE_NAME).exists()
        self._saved, fit = load_adapter(Path(folder).expanduser(), policy) if stored else ((), nominal_fit())
        self._supervisor = Supervisor(policy, self.configuration.settings, self._saved, fit)
        self._supervisor.enable(enabled)
        warm_up()
        gc.freeze()  # a full collection over everything imported would cost several ticks

        self._joints, self._markers, self._ticked = JointReader(), MarkerScene(), time.monotonic()
        self._commands = self.create_publisher(Float64MultiArray, topics.COMMANDS, 1)
        self._telemetry = Telemetry(self, self._supervisor)
        topics.follow(self, JointState, topics.JOINT_STATES, self._on_joint_state, depth=5)
        topics.listen(self, MarkerArray, topics.OBSTACLES, self._on_obstacles)
        topics.listen(self, PointStamped, topics.GOAL, self._on_goal)
        topics.listen(self, String, topics.MODEL, self._on_model)
        self.create_service(Trigger, "apg_adapter/save", self._save)
        self.create_service(Trigger, "apg_adapter/reset", self._reset)
        self.create_timer(TICK, self._tick)
        self.every(0.05, self._watch)

    def tuned(self, changes: dict[str, Any]) -> None:
        self._supervisor.tune(self.configuration.settings)
        if "enabled" in changes:
            self._supervisor.enable(changes["enabled"])

    def finish(self) -> None:
        self._commands.publish(topics.vector_message(np.zeros(6)))
        self._commands.wait_for_all_acked(Duration(seconds=0.2))
        self._supervisor.advisor.close()

    def _tick(self) -> None:
        self._ticked = time.monotonic()
        self._commands.publish(topics.vector_message(self._supervisor.tick(self._ticked)))
        self._telemetry.publish()

    def _watch(self) -> None:
        if self._markers.expire(self._now()):
            self._supervisor.surround(*self._markers.obstacles())
        if time.monotonic() - self._ticked > STALE and self.get_parameter("use_sim_time").value:
            reason = "the clock is not running; publish /clock, or unset use_sim_time"
            self._commands.publish(topics.vector_message(self._supervisor.hold(reason)))
            self._telemetry.publish()

    def _now(self) -> float:
        return self.get_clock().now().nanoseconds / 1e9

    def _on_joint_state(self, message: JointState, info: dict[str, Any]) -> None:
        received = topics.arrival_time(info)
        if state := self._joints.read(message, received):
            self._supervisor.sense(*state, received)

    def _on_obstacles(self, message: MarkerArray) -> None:
        self._markers.update(message, self._now())
        self._supervisor.surround(*self._markers.obstacles())

    def _on_goal(self, message: PointStamped) -> None:
        try:
            check_frame(message.header.frame_id, "the goal")
            self._supervisor.aim(vector(message.point), time.monotonic())
        except InputError as error:
            self._supervisor.refuse_goal(str(error))

    def _on_model(self, message: String) -> None:
        try:
            fit = parse_fit(message.data, topics.MODEL)
        except InputError as error:
            self.get_logger().error(f"{error}; keeping the last model", throttle_duration_sec=5)
            return
        if fit.samples:  # else it is the prior, and a stored model knows better
            self._supervisor.remodel(fit)

    def _save(self, _: Trigger.Request, reply: Trigger.Response) -> Trigger.Response:
        supervisor, folder = self._supervisor, self.get_parameter("adapter").value
        try:
            if not folder:
                raise InputError("set the parameter 'adapter' to the folder to save in")
            file = save_adapter(Path(folder).expanduser(), supervisor.adapter, supervisor.fit, supervisor.policy)
            reply.success, reply.message, self._saved = True, f"saved {file}", supervisor.adapter
        except InputError as error:
            reply.message = str(error)
        return reply

    def _reset(self, _: Trigger.Request, reply: Trigger.Response) -> Trigger.Response:
        self._supervisor.reset(self._saved)
        reply.success, reply.message = True, "stopped, and back to the saved adapter"
        return reply


def main() -> int:
    return run(AdapterNode)


if __name__ == "__main__":
    sys.exit(main())
