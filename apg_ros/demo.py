"""``apg demo``: the real nodes and a simulated arm adapt the policy to a scene, while this process watches."""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import rclpy
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, String
from std_srvs.srv import Trigger

from apg_ros.arm.robot import TICK
from apg_ros.backends.mujoco_arm import MujocoArm
from apg_ros.errors import ApgError
from apg_ros.files.motion import Motion
from apg_ros.files.policy import Policy
from apg_ros.files.scene import load_scene
from apg_ros.lockstep import policy_alone, situation_of
from apg_ros.nodes import topics
from apg_ros.reach.outcome import assess
from apg_ros.reach.store import load_adapter, save_adapter
from apg_ros.report.animation import write_animation
from apg_ros.report.reach import write_report
from apg_ros.settings import Configuration
from apg_ros.system import SIM_NAMESPACE, NodeSpec, isolate, running, simulation

PATIENCE = 180.0  # s, enough to compile the kernels on a slow machine


class Recorder(Node):
    """Records the arm about once a tick, from the moment that the adapter sets off."""

    def __init__(self) -> None:
        super().__init__("demo", namespace=SIM_NAMESPACE)
        self.motion, self.status, self.curve = Motion(), "", np.empty((0, 2))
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

    def _hear(self, topic: str) -> None:
        self._heard.setdefault(topic, time.monotonic())

    def _start(self) -> None:
        if len(self._heard) == 3 and time.monotonic() > max(self._heard.values()) + 1 and self._goal.service_is_ready():
            self._starter.cancel()
            self._goal.call_async(Trigger.Request())

    def _on_state(self, message: JointState) -> None:
        self._hear(topics.JOINT_STATES)
        stamp, times = topics.seconds(message.header.stamp), self.motion.times
        if stamp > times[-1] + 0.9 * TICK if times else self._command.any():
            _, _, model_error, verdict = self._metrics
            self.motion.add(stamp, np.array(message.position), self._command, int(verdict), model_error)

    def _on_status(self, message: String) -> None:
        self.status = message.data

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
    scene, configuration = load_scene(scene_file, with_trials=False), Configuration()
    situation = situation_of(scene, Policy(policy_file), configuration.settings)
    before = policy_alone(MujocoArm(scene.obstacles, configuration.sim), situation, scene.start, until_contact=True)
    with TemporaryDirectory() as empty:  # an adapter in ``out`` would leave nothing to learn
        recorder = _record(simulation(scene_file, policy_file, empty, send_goal=False))
        save_adapter(out, *load_adapter(Path(empty), situation.policy), situation.policy)

    print(f"\nbefore, the policy alone: {assess(situation, before)}")
    if len(recorder.motion.times) < 2:
        raise ApgError(f"the arm did not move, and the adapter is {recorder.status or 'silent'}; its reason is above")
    after = assess(situation, recorder.motion)
    print(f"after, the adapted policy: {after}")
    recorder.motion.save(out / "motion.csv")
    write_report(
        out / "report.html",
        scene_file.name,
        situation,
        np.array(before.poses),
        {"over ROS": recorder.motion},
        recorder.curve,
    )
    write_animation(out / "before_after.svg", situation, before, recorder.motion)
    print(f"report: {out / 'report.html'}")
    return 0 if after.solved else 1


def _record(nodes: list[NodeSpec]) -> Recorder:
    """Run the nodes until the reach has ended, and have the adapter save."""
    isolate()
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        recorder = Recorder()
        with running(nodes, SIM_NAMESPACE) as processes:
            deadline = time.monotonic() + PATIENCE
            while time.monotonic() < deadline:
                rclpy.spin_once(recorder, timeout_sec=0.1)
                if recorder.status in ("arrived", "blocked", "fault"):
                    deadline = min(deadline, time.monotonic() + 0.5)  # to see the arm at rest
                for name, process in processes.items():
                    if process.poll() is not None:
                        raise ApgError(f"{name} ended early; its message is above")
            rclpy.spin_until_future_complete(recorder, recorder.save.call_async(Trigger.Request()), timeout_sec=5)
    finally:
        rclpy.try_shutdown()
    return recorder
