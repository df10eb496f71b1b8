"""``apg demo``: the real nodes and a simulated arm adapt the policy to a scene, while this process watches."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, String
from std_srvs.srv import Trigger

from apg_ros.adaptation.store import save_adapter, stored_adapter
from apg_ros.arm.robot import TICK, gen3_lite
from apg_ros.backends.mujoco_arm import MujocoArm
from apg_ros.cli.recording import ending_as_adapter
from apg_ros.dynamics.model import nominal_fit, response_of
from apg_ros.errors import ApgError
from apg_ros.files.motion import Motion
from apg_ros.files.output import output_folder
from apg_ros.files.scene import load_scene
from apg_ros.policy.policy import Policy
from apg_ros.reach.arrival import STALLED
from apg_ros.reach.outcome import HOLD, assess
from apg_ros.reach.refusal import screen
from apg_ros.reach.situation import Situation, situation_of
from apg_ros.report.animation import write_animation
from apg_ros.report.reach import write_report
from apg_ros.ros import topics
from apg_ros.ros.system import SIM_NAMESPACE, NodeSpec, isolate, running, simulation
from apg_ros.runtime.lockstep import policy_alone
from apg_ros.runtime.request import LONGEST_MOTION
from apg_ros.settings import Configuration

PATIENCE = 180.0  # s, enough to compile the kernels on a slow machine; the reach has its own time besides
MOTION, REPORT, ANIMATION = "motion.csv", "report.html", "before_after.svg"


class Recorder(Node):
    """Records the arm about once a tick, from the moment that the adapter sets off."""

    def __init__(self) -> None:
        super().__init__("demo", namespace=SIM_NAMESPACE)
        self.motion, self.status, self.curve = Motion(), "", np.empty((0, 2))
        self.moving = False
        self.saying = "silent"  # the adapter's status, with its reason
        self._command, self._metrics = np.zeros(6), np.zeros(4)
        self._heard: dict[str, float] = {}  # when each stream was first heard
        self._goal = self.create_client(Trigger, "scene_publisher/send_goal")
        self._starter = self.create_timer(0.1, self._start)
        self.create_subscription(String, topics.MODEL, lambda _: self._hear(topics.MODEL), topics.LATCHED)
        self.save = self.create_client(Trigger, "apg_adapter/save")
        self.create_subscription(JointState, topics.JOINT_STATES, self._on_state, 200)
        self.create_subscription(Float64MultiArray, topics.COMMANDS, self._on_command, 10)
        self.create_subscription(Float64MultiArray, topics.METRICS, self._on_metrics, 10)
        self.create_subscription(Float64MultiArray, topics.LEARNING_CURVE, self._on_curve, topics.LATCHED)
        self.create_subscription(String, topics.STATUS, self._on_status, topics.LATCHED)
        self.create_subscription(String, topics.CONTACTS, self._on_contact, 10)
        self.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, 10)

    def _hear(self, topic: str) -> None:
        self._heard.setdefault(topic, time.monotonic())

    def _start(self) -> None:
        if len(self._heard) == 3 and time.monotonic() > max(self._heard.values()) + 1 and self._goal.service_is_ready():
            self._starter.cancel()
            self._goal.call_async(Trigger.Request())

    def _on_state(self, message: JointState) -> None:
        self._hear(topics.JOINT_STATES)
        self.moving = bool(np.abs(message.velocity).max() > STALLED)
        stamp, times = topics.seconds(message.header.stamp), self.motion.times
        if stamp > times[-1] + 0.9 * TICK if times else self._command.any():
            _, _, model_error, verdict = self._metrics
            self.motion.add(stamp, np.array(message.position), self._command, int(verdict), model_error)

    def _on_status(self, message: String) -> None:
        self.status = message.data

    def _on_diagnostics(self, message: DiagnosticArray) -> None:
        for status in message.status:
            if status.name.endswith("/apg_adapter"):
                self.saying = status.message

    def _on_contact(self, message: String) -> None:
        self.motion.contacts.add(message.data)

    def _on_command(self, message: Float64MultiArray) -> None:
        self._hear(topics.COMMANDS)
        self._command = np.array(message.data)

    def _on_metrics(self, message: Float64MultiArray) -> None:
        self._metrics = np.array(message.data)

    def _on_curve(self, message: Float64MultiArray) -> None:
        self.curve = np.array(message.data).reshape(-1, 2)


def demo(scene_file: Path, policy_file: Path, out: Path) -> int:
    """A job that is not done is an ``ApgError``."""
    scene, configuration = load_scene(scene_file, with_trials=False), Configuration()
    situation = situation_of(scene, Policy(policy_file), configuration.settings)
    stored_adapter(out, situation.policy)  # refuses a folder that could not take the result
    # The nodes save in an empty folder, since the adapter in ``out`` would leave them nothing to learn.
    with (
        output_folder(out, [MOTION, REPORT, ANIMATION]) as folder,
        ending_as_adapter(out, situation.policy),
        TemporaryDirectory() as empty,
        _ros() as recorder,
    ):
        before = policy_alone(MujocoArm(scene.obstacles, configuration.sim), situation, scene.start, until_contact=True)
        folder.clear()
        after = recorder.motion
        try:
            screening = screen(situation, response_of(nominal_fit(gen3_lite())), scene.start)
            if screening.refusal:
                raise ApgError(screening.refusal)
            patience = PATIENCE + LONGEST_MOTION / situation.pace
            _record(recorder, simulation(scene_file, policy_file, empty, send_goal=False), patience)
            if screening.doubt:
                print(f"note: {screening.doubt}")
        except BaseException as error:
            after.trim()
            after.trouble = str(error) or "interrupted"
            raise
        finally:
            _report(out, scene_file.name, situation, before, after, recorder.curve)
        if not after.times:
            raise ApgError(f"the arm did not move: {after.trouble or 'it is at the goal already'}")
        if not (outcome := assess(situation, after)).solved:
            raise ApgError(f"not adapted: {outcome}")
        save_adapter(out, *stored_adapter(Path(empty), situation.policy), situation.policy)
        folder.ended_well()
    return 0


@contextmanager
def _ros() -> Iterator[Recorder]:
    isolate()
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        yield Recorder()
    finally:
        rclpy.try_shutdown()


def _record(recorder: Recorder, nodes: list[NodeSpec], patience: float) -> None:
    """Run the nodes until the reach has ended, or for ``patience`` s, and have the adapter save."""
    with running(nodes, SIM_NAMESPACE) as processes:
        deadline = time.monotonic() + patience
        while time.monotonic() < deadline:
            rclpy.spin_once(recorder, timeout_sec=0.1)
            if recorder.status in ("arrived", "blocked", "fault") and not recorder.moving:
                deadline = min(deadline, time.monotonic() + HOLD)
            for name, process in processes.items():
                if process.poll() is not None:
                    raise ApgError(f"{name} ended early; its message is above")
        if recorder.status != "arrived":
            recorder.motion.trouble = f"the adapter is {recorder.saying}"
        rclpy.spin_until_future_complete(recorder, recorder.save.call_async(Trigger.Request()), timeout_sec=5)


def _report(out: Path, scene_name: str, situation: Situation, before: Motion, after: Motion, curve: np.ndarray) -> None:
    print(f"\nbefore, the policy alone: {assess(situation, before)}")
    if after.times:
        after.save(out / MOTION)
        print(f"after, the adapted policy: {assess(situation, after)}")
        write_animation(out / ANIMATION, situation, before, after)
    motions, notes = ({"over ROS": after}, []) if after.times else ({}, ["The arm did not move.", after.trouble])
    write_report(out / REPORT, scene_name, situation, np.array(before.poses), motions, curve, notes)
    print(f"report: {out / REPORT}")
