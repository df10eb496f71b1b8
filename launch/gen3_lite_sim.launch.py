"""A simulated Gen3 Lite adapts a policy to a scene: ros2 launch apg_ros gen3_lite_sim.launch.py"""

import os
import shutil
from collections.abc import Mapping
from typing import Any

from apg_ros.backends.simulators import NO_GAZEBO, SIMULATORS, gazebo_module
from apg_ros.errors import InputError
from apg_ros.resources import SAMPLE_POLICY, SAMPLE_SCENE, resource, user_path
from apg_ros.ros.launching import VIEWER_ARGUMENTS, Argument, common_arguments, launch_description, viewer_nodes
from apg_ros.ros.rviz import RVIZ_ARGUMENT, WHERE_POSSIBLE, opens, rviz_nodes
from apg_ros.ros.system import REAL_NAMESPACE, SIM_NAMESPACE, NodeSpec, simulation

ARGUMENTS = [
    Argument("sim", "auto", "The simulator; auto is Gazebo if it is installed, else MuJoCo.", ("auto", *SIMULATORS)),
    Argument("gui", "auto", "Open Gazebo's window; auto does if Gazebo runs and has a screen.", WHERE_POSSIBLE),
    RVIZ_ARGUMENT,
    *VIEWER_ARGUMENTS,
    Argument("scene", str(resource(SAMPLE_SCENE)), "Scene file: the start, the goal and the obstacles."),
    Argument("policy", str(resource(SAMPLE_POLICY)), "Policy file of the black box."),
    Argument("send_goal", "true", "Whether to send the scene's goal or job at start.", ("true", "false")),
    *common_arguments(SIM_NAMESPACE),
]


def nodes(given: Mapping[str, str]) -> list[NodeSpec]:
    if given["namespace"].strip("/") in ("", REAL_NAMESPACE):
        raise InputError(f"namespace: a real arm may listen in '{given['namespace']}'; give the simulation another")
    installed = "gazebo" if gazebo_module() else "mujoco"
    simulator = installed if given["sim"] == "auto" else given["sim"]
    if simulator == "gazebo" and installed != "gazebo":
        raise InputError(f"sim:=gazebo: {NO_GAZEBO}")
    scene = user_path(given["scene"])
    policy = user_path(given["policy"])
    send_goal = given["send_goal"] == "true"
    started = simulation(scene, policy, given["adapter"], simulator, use_sim_time=True, send_goal=send_goal)
    started += rviz_nodes(given, True) + viewer_nodes(given, True)

    lack = "" if shutil.which("gz") else "the command 'gz' is not on the PATH"
    if opens(given, "gui", lack if simulator == "gazebo" else "MuJoCo has no window here; use rviz:=true"):
        os.environ.setdefault("GZ_IP", "127.0.0.1")  # where the server listens
        started.append(NodeSpec("gz", essential=False, package=None, arguments=("sim", "-g")))
    fell_back = given["sim"] == "auto" and simulator == "mujoco"
    print(f"Simulating with {simulator}." + (f" {NO_GAZEBO}." if fell_back else ""), flush=True)
    return started


def generate_launch_description() -> Any:
    return launch_description(ARGUMENTS, nodes)
