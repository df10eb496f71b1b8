"""``apg_adapter``: wraps the policy in a tunable network, and publishes guarded joint velocities."""

import signal
import sys
import time
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64, Float64MultiArray, String

from apg_ros.adaptation.detours import Detours
from apg_ros.adaptation.store import AdapterStore
from apg_ros.arm.robot import TICK
from apg_ros.dynamics.model import parse_fit
from apg_ros.errors import InputError
from apg_ros.learning.fit import Fit
from apg_ros.policy.policy import Policy
from apg_ros.reach.situation import top_speed
from apg_ros.reach.warm_up import warm_up
from apg_ros.resources import user_path
from apg_ros.ros import topics
from apg_ros.ros.goal_input import GoalInput
from apg_ros.ros.joint_states import JOINT_PREFIX, JointReader, check_lateness, read_closure
from apg_ros.ros.obstacle_input import ObstacleInput
from apg_ros.ros.planner_client import PlannerClient
from apg_ros.ros.policy_topic import PolicyTopic
from apg_ros.ros.process import run
from apg_ros.ros.telemetry import Telemetry
from apg_ros.ros.trajectory_input import TrajectoryInput
from apg_ros.ros.tunable_node import TunableNode
from apg_ros.runtime.executors import ProcessExecutor
from apg_ros.runtime.inputs import STALE
from apg_ros.runtime.loop import ControlLoop

FIXED_LIMITS = "Whether the speed limits at start are also the ceiling of live tuning."


class AdapterNode(TunableNode):
    def __init__(self, name: str) -> None:
        started = time.time_ns()
        super().__init__(name, ["reach", "guard", "cell", "camera", "cost", "task", "learner"])
        policy = Policy(self.declare_file("policy", "Path of the policy file."))
        self._robot = policy.robot
        folder = self.declare("adapter", "", "Folder that the adapter is loaded from, and saved to.", live=True)
        self._enabled = self.declare("enabled", False, "Whether the arm may move. A change drops the goal.", live=True)
        if self.declare("fixed_limits", False, FIXED_LIMITS):
            self.cap("reach.speed_scale", "guard.tool_speed", "guard.reaction")
        prefix = self.declare("joint_prefix", "", JOINT_PREFIX)
        self._joints = JointReader(policy.robot, prefix)

        self._store = AdapterStore(policy, user_path(folder) if folder else None)
        self._saver = ThreadPoolExecutor(1)
        self._loop = loop = ControlLoop(
            policy,
            self.configuration.settings,
            self._store.detours,
            self._store.fit,
            clock=time.monotonic,
            executor=ProcessExecutor(policy),
            planner=PlannerClient(self, policy.robot),
        )
        loop.clear_fault_name = "apg_adapter/clear_fault"
        loop.enable(self._enabled)
        top_speed(policy)  # measured once, and not in a tick

        self._ticked = time.monotonic()
        self._policy_topic = PolicyTopic(self, loop) if policy.format == "topic" else None
        self._trajectories = TrajectoryInput(self, loop, prefix) if policy.format == "trajectory" else None
        self._obstacles = ObstacleInput(self, loop)
        self._goals = GoalInput(self, loop, self._obstacles.locate, started, prefix)
        self._commands = self.create_publisher(Float64MultiArray, topics.COMMANDS, 1)
        self._gripper_commands = self.create_publisher(Float64, topics.GRIPPER_COMMAND, 1)
        self._telemetry = Telemetry(self, loop, self._advice)
        topics.follow(self, JointState, topics.JOINT_STATES, self._on_joint_state, depth=5)
        self.create_subscription(Float64MultiArray, topics.ARM_LIMITS, self._on_limits, topics.LATCHED)
        self.create_subscription(Float64, topics.ARM_REACTION, self._on_reaction, topics.LATCHED)
        self.create_subscription(String, topics.ARM_FAULT, self._on_arm_fault, topics.LATCHED)
        topics.latest(self, String, topics.MODEL, self._on_model)
        self.offer_slow("save", self._save)
        self.offer("cancel", self._cancel)
        self.offer("clear_fault", self._clear_fault)
        self.offer("reset", self._reset)
        self.offer("practise", self._practise)
        self.create_timer(TICK, self._tick)
        self.every(0.05, self._watch_clock)

    def tuned(self, changes: dict[str, Any]) -> None:
        self._loop.inputs.set_settings(self.configuration.settings)
        if changes.get("enabled", self._enabled) != self._enabled:
            self._enabled = changes["enabled"]
            self._void(repeats_count=True)
            self._loop.enable(self._enabled)

    def finish(self) -> None:
        self._loop.enable(False)  # so that whoever waits for an outcome gets one
        topics.send_last_zeros(self._commands, self._robot)
        self._loop.executor.close()
        self._obstacles.close()
        self._saver.shutdown()  # a save that has begun is finished

    def _tick(self) -> None:
        self._ticked = time.monotonic()
        self._obstacles.check(self._ticked)
        if self._policy_topic:
            self._policy_topic.check(self._ticked)
        self._send(self._loop.tick())

    def _watch_clock(self) -> None:
        if time.monotonic() - self._ticked > STALE and self.get_parameter("use_sim_time").value:
            self._send(self._loop.hold("the clock is not running; publish /clock, or unset use_sim_time"))

    def _send(self, command: np.ndarray) -> None:
        self._commands.publish(topics.vector_message(command))
        if (closure := self._loop.hand.gripper.command) is not None:
            self._gripper_commands.publish(Float64(data=closure))
        self._telemetry.publish()

    def _advice(self) -> str:
        """What the user might do about an arm that stands still."""
        if self._loop.status == "blocked":
            return self._obstacles.advice
        return self._goals.advice or (self._trajectories.advice if self._trajectories else "")

    def _void(self, repeats_count: bool) -> None:
        self._goals.void(repeats_count)
        if self._trajectories:
            self._trajectories.void(repeats_count)

    def _on_joint_state(self, message: JointState, info: dict[str, Any]) -> None:
        received = topics.arrival_time(info)
        try:
            check_lateness(message, self.seconds())
            state = self._joints.read(message, received)
        except InputError as error:
            self._loop.inputs.refuse_joint_state(str(error))
            return
        if (closure := read_closure(message)) is not None:
            self._loop.hand.measure(closure)
        if state:
            self._loop.inputs.set_joint_state(*state, received)
            self._obstacles.add_pose(message, state[0])
        elif mismatch := self._joints.mismatch(message):
            self._loop.inputs.refuse_joint_state(mismatch)

    def _on_limits(self, message: Float64MultiArray) -> None:
        limits = tuple(message.data)
        joints = self._robot.joint_count
        if len(limits) == 2 * joints and all(limit > 0.01 for limit in limits):
            self._loop.inputs.set_arm_limits((limits[:joints], limits[joints:]))
        else:
            self._loop.fail(
                InputError(f"{topics.ARM_LIMITS} must hold each joint's speed, then acceleration, all positive")
            )

    def _on_reaction(self, message: Float64) -> None:
        if 0 <= message.data <= 1:
            self._loop.inputs.set_arm_reaction(message.data)
        else:
            self._loop.fail(InputError(f"{topics.ARM_REACTION} must be from 0 to 1 s, not {message.data:g}"))

    def _on_arm_fault(self, message: String) -> None:
        self._loop.inputs.arm_fault = message.data

    def _on_model(self, message: String, _: int) -> None:
        try:
            self._loop.set_model(parse_fit(self._robot, message.data, topics.MODEL))
        except InputError as error:
            self.get_logger().error(f"{error}; keeping the last model", throttle_duration_sec=5)

    def _save(self) -> Future[str]:
        """In a thread, since a disk can take many ticks."""
        loop = self._loop
        folder = self.get_parameter("adapter").value
        return self._saver.submit(self._write, folder, loop.library.detours, loop.fit)

    def _write(self, folder: str, detours: Detours, fit: Fit) -> str:
        if not folder:
            raise InputError("set the parameter 'adapter' to the folder to save in")
        return f"saved {self._store.save(user_path(folder), detours, fit)}"

    def _cancel(self) -> str:
        self._void(repeats_count=False)
        self._loop.cancel()
        return "stopping, and the goal is dropped"

    def _clear_fault(self) -> str:
        if not self._loop.clear_fault():
            return "there is no fault"
        self._void(repeats_count=True)
        return "the fault is cleared; send a goal to go on"

    def _reset(self) -> str:
        self._cancel()
        self._loop.library.detours = self._store.detours
        return "stopped, and back to the saved adapter"

    def _practise(self) -> str:
        self._loop.practise()
        return "from the goal, the arm will go back and reach again; disable it to stop"


def main() -> int:
    # The first compilation takes a minute. There is nothing to stop yet, so Ctrl-C may end it at once.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    warm_up()
    return run("apg_adapter", AdapterNode)


if __name__ == "__main__":
    sys.exit(main())
