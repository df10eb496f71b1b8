"""``apg_adapter``: wraps the policy in a tunable network, and publishes guarded joint velocities."""

import sys
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
from geometry_msgs.msg import PointStamped, PoseStamped
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64, Float64MultiArray, String

from apg_ros.adaptation.detours import Detours
from apg_ros.adaptation.store import save_adapter, stored_adapter
from apg_ros.arm.robot import BASE_FRAME, TICK
from apg_ros.dynamics.model import nominal_fit, parse_fit
from apg_ros.errors import InputError
from apg_ros.learning.fit import Fit
from apg_ros.policy.policy import Policy
from apg_ros.reach.situation import top_speed
from apg_ros.reach.warm_up import warm_up
from apg_ros.resources import user_path
from apg_ros.ros import topics
from apg_ros.ros.frames import is_base, vector
from apg_ros.ros.joint_states import JOINT_PREFIX, JointReader, check_lateness
from apg_ros.ros.obstacle_input import ObstacleInput
from apg_ros.ros.planner_client import PlannerClient
from apg_ros.ros.policy_topic import PolicyTopic
from apg_ros.ros.process import run
from apg_ros.ros.telemetry import Telemetry
from apg_ros.ros.tunable_node import TunableNode
from apg_ros.runtime.request import LONGEST_BLOCK
from apg_ros.runtime.supervisor import STALE, Supervisor

OLD_GOAL = (
    "discarded a goal that, by its sender's clock, is from before the last enabling, cancellation or clearing of a "
    "fault, or has waited too long; send it again"
)


class AdapterNode(TunableNode):
    def __init__(self, name: str) -> None:
        self._goals_since = time.time_ns() - round(LONGEST_BLOCK * 1e9)  # ns: goals sent before this are void
        super().__init__(name, ["reach", "guard", "cell", "camera", "cost", "task", "learner"])
        policy = Policy(self.declare_file("policy", "Path of the policy file."))
        folder = self.declare(
            "adapter", "", "Folder that the adapter is loaded from at start, and saved to.", live=True
        )
        enabled = self.declare("enabled", False, "Whether the arm may move. Enabling discards the goal.", live=True)
        if self.declare(
            "fixed_limits", False, "Whether the speed limits at start are also the ceiling of live tuning."
        ):
            self.cap("reach.speed_scale", "guard.tool_speed", "guard.reaction")
        self._saved, fit = stored_adapter(user_path(folder), policy) if folder else ((), nominal_fit())
        self._saved_in, self._saver = folder, ThreadPoolExecutor(1)
        self._supervisor = Supervisor(policy, self.configuration.settings, self._saved, fit, PlannerClient(self))
        self._supervisor.enable(enabled)
        self._enabled = enabled
        warm_up()
        top_speed(policy)  # measured once, and not in a tick

        self._joints = JointReader(self.declare("joint_prefix", "", JOINT_PREFIX))
        self._ticked = self._watched = time.monotonic()
        self._policy_topic = PolicyTopic(self, self._supervisor) if policy.topic else None
        self._obstacle_input = ObstacleInput(self, self._supervisor)
        self._commands = self.create_publisher(Float64MultiArray, topics.COMMANDS, 1)
        self._telemetry = Telemetry(self, self._supervisor, lambda: self._obstacle_input.advice)
        topics.follow(self, JointState, topics.JOINT_STATES, self._on_joint_state, depth=5)
        self.create_subscription(Float64MultiArray, topics.ARM_LIMITS, self._on_limits, topics.LATCHED)
        self.create_subscription(Float64, topics.ARM_REACTION, self._on_reaction, topics.LATCHED)
        self.create_subscription(String, topics.ARM_FAULT, self._on_arm_fault, topics.LATCHED)
        topics.latest(self, PointStamped, topics.GOAL, partial(self._if_fresh, self._on_goal))
        topics.latest(self, PoseStamped, topics.GOAL_POSE, partial(self._if_fresh, self._on_goal_pose))
        topics.latest(self, String, topics.MODEL, self._on_model)
        self.offer_slow("save", self._save)
        self.offer("cancel", self._cancel)
        self.offer("clear_fault", self._clear_fault)
        self.offer("reset", self._reset)
        self.offer("practise", self._practise)
        self.create_timer(TICK, self._tick)
        self.every(0.05, self._watch)

    def tuned(self, changes: dict[str, Any]) -> None:
        self._supervisor.tune(self.configuration.settings)
        if changes.get("enabled", self._enabled) != self._enabled:
            self._enabled, self._goals_since = changes["enabled"], time.time_ns()
            self._supervisor.enable(self._enabled)

    def finish(self) -> None:
        topics.send_last_zeros(self._commands)
        self._supervisor.advisor.close()
        self._obstacle_input.close()
        self._saver.shutdown()  # a save that has begun is finished

    def _tick(self) -> None:
        self._ticked = time.monotonic()
        self._obstacle_input.check(self._ticked)
        if self._policy_topic:
            self._policy_topic.check(self._ticked)
        self._commands.publish(topics.vector_message(self._supervisor.tick(self._ticked)))
        self._telemetry.publish()

    def _watch(self) -> None:
        self._void_goals_after_a_hang()
        if time.monotonic() - self._ticked > STALE and self.get_parameter("use_sim_time").value:
            reason = "the clock is not running; publish /clock, or unset use_sim_time"
            self._commands.publish(topics.vector_message(self._supervisor.hold(reason)))
            self._telemetry.publish()

    def _void_goals_after_a_hang(self) -> None:
        """A goal that waited while this process stood still is no longer expected to move the arm."""
        now = time.monotonic()
        if now - self._watched > LONGEST_BLOCK:
            self._goals_since = time.time_ns()
        self._watched = now

    def _on_joint_state(self, message: JointState, info: dict[str, Any]) -> None:
        received = topics.arrival_time(info)
        try:
            check_lateness(message, self.get_clock().now().nanoseconds / 1e9)
            state = self._joints.read(message, received)
        except InputError as error:
            self._supervisor.refuse_state(str(error))
            return
        if state:
            self._supervisor.sense(*state, received)
        elif mismatch := self._joints.mismatch(message):
            self._supervisor.refuse_state(mismatch)
        self._obstacle_input.sense(message, state[0] if state else None)

    def _on_limits(self, message: Float64MultiArray) -> None:
        limits = tuple(message.data)
        if len(limits) == 12 and all(limit > 0.01 for limit in limits):
            self._supervisor.limit((limits[:6], limits[6:]))
        else:
            self._supervisor.fail(f"{topics.ARM_LIMITS} must hold six positive speeds and six accelerations")

    def _on_reaction(self, message: Float64) -> None:
        if 0 <= message.data <= 1:
            self._supervisor.allow_for(message.data)
        else:
            self._supervisor.fail(f"{topics.ARM_REACTION} must be from 0 to 1 s, not {message.data:g}")

    def _on_arm_fault(self, message: String) -> None:
        self._supervisor.arm_fault(message.data)

    def _if_fresh(self, take: Callable[[Any], None], goal: Any, sent: int) -> None:
        self._void_goals_after_a_hang()
        if sent >= self._goals_since:
            take(goal)
        else:
            self.get_logger().warning(OLD_GOAL)

    def _on_goal(self, message: PointStamped) -> None:
        if is_base(message.header.frame_id):
            self._supervisor.aim(vector(message.point), time.monotonic())
        else:
            self._obstacle_input.locate(message)

    def _on_goal_pose(self, message: PoseStamped) -> None:
        turn, frame = message.pose.orientation, message.header.frame_id
        orientation = np.array([turn.w, turn.x, turn.y, turn.z])
        length = np.linalg.norm(orientation)
        if not is_base(frame):
            self._supervisor.refuse_goal(f"the goal pose is in the frame '{frame}'; publish it in '{BASE_FRAME}'")
        elif abs(length - 1) < 0.02:
            self._supervisor.aim(vector(message.pose.position), time.monotonic(), orientation / length)
        else:
            self._supervisor.refuse_goal(f"the goal's orientation {orientation.tolist()} must have length 1")

    def _on_model(self, message: String, _: int) -> None:
        try:
            self._supervisor.remodel(parse_fit(message.data, topics.MODEL))
        except InputError as error:
            self.get_logger().error(f"{error}; keeping the last model", throttle_duration_sec=5)

    def _save(self) -> Future[str]:
        """In a thread, since a disk can take many ticks."""
        supervisor, folder = self._supervisor, self.get_parameter("adapter").value
        return self._saver.submit(self._write, folder, supervisor.library.adapter, supervisor.fit)

    def _write(self, folder: str, adapter: Detours, fit: Fit) -> str:
        if not folder:
            raise InputError("set the parameter 'adapter' to the folder to save in")
        replaces = self._saved if folder == self._saved_in else ()
        file = save_adapter(user_path(folder), adapter, fit, self._supervisor.policy, replaces)
        self._saved, self._saved_in = adapter, folder
        return f"saved {file}"

    def _cancel(self) -> str:
        self._goals_since = time.time_ns()
        self._supervisor.cancel()
        return "stopping, and the goal is dropped"

    def _clear_fault(self) -> str:
        if not self._supervisor.clear_fault():
            return "there is no fault"
        self._goals_since = time.time_ns()
        return "the fault is cleared; send a goal to go on"

    def _reset(self) -> str:
        self._goals_since = time.time_ns()
        self._supervisor.reset(self._saved)
        return "stopped, and back to the saved adapter"

    def _practise(self) -> str:
        self._supervisor.practise()
        return "from the goal, the arm will go back and reach again; disable it to stop"


def main() -> int:
    return run("apg_adapter", AdapterNode)


if __name__ == "__main__":
    sys.exit(main())
