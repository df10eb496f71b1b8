"""For an arm that your own velocity controller runs: ros2 launch apg_ros ros2_control.launch.py policy:=FILE"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from apg_ros.ros.launching import (
    ARM_ARGUMENTS,
    BOOLEAN,
    VIEWER_ARGUMENTS,
    Argument,
    careful_nodes,
    common_arguments,
    launch_description,
    viewer_nodes,
)
from apg_ros.ros.system import NodeSpec

COMMANDS = "joint_velocity_controller/commands"
ARGUMENTS = [
    Argument("policy", None, "Policy file of the black box."),
    Argument("commands", COMMANDS, "The controller's topic: six velocities, rad/s, for joint_1 to joint_6."),
    Argument("use_sim_time", "false", "Tick on /clock, for a controller that runs in a simulator.", BOOLEAN),
    Argument("joint_prefix", "", "What stands before joint_1 to joint_6 in the joint states' names."),
    *ARM_ARGUMENTS,
    *VIEWER_ARGUMENTS,
    *common_arguments("/"),
]


def nodes(given: Mapping[str, str]) -> list[NodeSpec]:
    use_sim_time = given["use_sim_time"] == "true"
    ours = careful_nodes(given, use_sim_time=use_sim_time)
    if prefix := given["joint_prefix"]:
        ours = [replace(node, parameters=node.parameters | {"joint_prefix": prefix}) for node in ours]
    ours += [NodeSpec("command_watchdog"), *viewer_nodes(given, use_sim_time)]
    return [replace(node, remappings=node.remappings | {COMMANDS: given["commands"]}) for node in ours]


def generate_launch_description() -> Any:
    return launch_description(ARGUMENTS, nodes)
