"""Which nodes make up a running system. The launch files, the demo and the tests all start them from here.

``ros2 launch`` runs on the system's Python, so this module and all that launch files import need only NumPy and PyYAML.
"""

import json
import os
import random
import signal
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from apg_ros.files.document import Entry
from apg_ros.files.parameters import scene_parameters

SIM_NAMESPACE = "sim"
REAL_NAMESPACE = "gen3_lite"


@dataclass(frozen=True)
class NodeSpec:
    """A node, with the parameters that override any parameter file."""

    name: str  # of the node, its executable, and for ours its module in apg_ros.nodes
    parameters: dict[str, Any] = field(default_factory=dict)
    remappings: dict[str, str] = field(default_factory=dict)
    essential: bool = True  # whether a launch ends when this does
    package: str | None = "apg_ros"  # None for a program on the PATH that is not a ROS node
    arguments: tuple[str, ...] = ()

    def command(self, namespace: str = "", params_file: str = "") -> list[str]:
        """The command line that starts one of ours without ``ros2``."""
        words = [sys.executable, "-m", f"apg_ros.nodes.{self.name}", "--ros-args", "-r", f"__ns:=/{namespace}"]
        words += ["--params-file", params_file] if params_file else []
        for name, value in self.parameters.items():
            words += ["-p", f"{name}:={json.dumps(value, ensure_ascii=False)}"]
        for old, new in self.remappings.items():
            words += ["-r", f"{old}:={new}"]
        return words


def learning_nodes(policy: Path, adapter: str = "", scene: Path | None = None, **parameters: Any) -> list[NodeSpec]:
    """The adapter and the model. The adapter is given ``scene``'s tasks and goal orientation."""
    Entry.read(policy)  # the commonest mistakes then stop a launch before any node starts
    parameters["policy"] = str(policy)
    if adapter:
        parameters["adapter"] = adapter
    if scene:
        parameters |= scene_parameters(Entry.read(scene))
    return [NodeSpec("apg_adapter", parameters), NodeSpec("koopman_model")]


def simulation(
    scene: Path,
    policy: Path,
    adapter: str = "",
    simulator: str = "mujoco",
    use_sim_time: bool = False,
    send_goal: bool = True,
) -> list[NodeSpec]:
    """A simulated arm in ``scene``, which sets off for the scene's goal once all is ready, if ``send_goal``."""
    return [
        *learning_nodes(policy, adapter, scene, enabled=True, use_sim_time=use_sim_time, **{"reach.step_aside": True}),
        NodeSpec("sim_arm", {"scene": str(scene), "simulator": simulator, "use_sim_time": use_sim_time}),
        NodeSpec("scene_publisher", {"scene": str(scene), "send_goal": send_goal, "wait_for_adapter": True}),
    ]


def isolate() -> None:
    """Keep this process and its children on loopback, in a ROS domain of their own, away from any real arm."""
    usual = os.environ.get("ROS_DOMAIN_ID", "0")
    domain = random.SystemRandom().choice([str(number) for number in range(30, 100) if str(number) != usual])
    os.environ.update(ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST", GZ_IP="127.0.0.1", ROS_DOMAIN_ID=domain)
    for name in "ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER":
        os.environ.pop(name, None)


@contextmanager
def running(
    nodes: Sequence[NodeSpec], namespace: str = "", params_file: str = ""
) -> Iterator[dict[str, subprocess.Popen[bytes]]]:
    """Start each node in a process of its own, and end them all afterwards."""
    processes: dict[str, subprocess.Popen[bytes]] = {}
    try:
        for node in nodes:
            processes[node.name] = subprocess.Popen(node.command(namespace, params_file))
        yield processes
    finally:
        for process in processes.values():
            process.send_signal(signal.SIGTERM)
        for process in processes.values():
            try:
                process.wait(10)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
