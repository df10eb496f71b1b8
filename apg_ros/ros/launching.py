"""Turns a list of nodes into what ``ros2 launch`` wants, so that a launch file is plain data and one function."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from apg_ros.errors import InputError
from apg_ros.files.document import parse_yaml
from apg_ros.files.parameters import for_ros
from apg_ros.resources import resource, user_path
from apg_ros.ros.system import NodeSpec, learning_nodes

BOOLEAN = ("true", "false")


@dataclass(frozen=True)
class Argument:
    name: str
    default: str | None  # None if the user must give it
    description: str
    choices: tuple[str, ...] | None = None


def common_arguments(namespace: str) -> list[Argument]:
    """The arguments that every launch file needs, with its own default ``namespace``."""
    return [
        Argument("adapter", "", "Folder that the adapter is loaded from, and that apg_adapter/save writes to."),
        Argument("namespace", namespace, "Namespace of all the nodes and topics."),
        Argument("params_file", str(resource("config/parameters.yaml")), "ROS parameter file for our nodes."),
    ]


# For every launch that can drive a real arm.
ARM_ARGUMENTS = [
    Argument("speed_scale", "0.3", "Most of the joint speed limits to use, as a share. params_file may lower it."),
    Argument("tool_speed", "0.2", "Speed that the tool is held under, m/s. params_file may lower it."),
    Argument("camera", "", "The frame_id of a depth camera's clouds. The arm does not move without that camera."),
    Argument("camera_link", "", "The link that carries it, base_link or tool_frame, if tf does not place it."),
    Argument("camera_pose", "", "Its frame in that link: [x, y, z, roll, pitch, yaw], m and rad."),
    Argument("points", "points", "The camera's topic."),
]


VIEWER_ARGUMENTS = [
    Argument(
        "viewer",
        "off",
        "The view in a browser: with look it can only look and stop, and with control it commands the arm.",
        ("off", "look", "control"),
    ),
    Argument("viewer_port", "0", "Its port on 127.0.0.1. With 0, it is 8080 or the next that is free."),
]


def viewer_nodes(given: Mapping[str, str], use_sim_time: bool = False) -> list[NodeSpec]:
    """As ``VIEWER_ARGUMENTS`` have it. If the viewer ends, nothing else does."""
    if given["viewer"] == "off":
        return []
    if not given["viewer_port"].isdecimal():
        raise InputError(f"viewer_port must be a whole number, not '{given['viewer_port']}'")
    parameters = {"control": given["viewer"] == "control", "port": int(given["viewer_port"])}
    remappings = {"points": given["points"]} if "points" in given else {}
    return [NodeSpec("apg_viewer", parameters | {"use_sim_time": use_sim_time}, remappings, essential=False)]


def careful_nodes(given: Mapping[str, str], scene: Path | None = None, **parameters: Any) -> list[NodeSpec]:
    """The adapter and the model for an arm that may be real: disabled, slow, and not to be sped up live."""
    parameters |= {
        "enabled": False,
        "fixed_limits": True,
        "reach.speed_scale": number(given, "speed_scale"),
        "guard.tool_speed": number(given, "tool_speed"),
    }
    camera = {
        "camera.frame": given["camera"],
        "camera.link": given["camera_link"],
        "camera.pose": for_ros(parse_yaml(given["camera_pose"], "camera_pose")),
    }
    parameters |= {name: value for name, value in camera.items() if value}
    adapter, model = learning_nodes(user_path(given["policy"]), given["adapter"], scene, **parameters)
    return [replace(adapter, remappings={"points": given["points"]}), model]


def number(given: Mapping[str, str], name: str) -> float:
    try:
        return float(given[name])
    except ValueError:
        raise InputError(f"{name} must be a number, not '{given[name]}'") from None


def launch_description(arguments: Sequence[Argument], nodes: Callable[[Mapping[str, str]], Sequence[NodeSpec]]) -> Any:
    """Declare ``arguments``, and start what ``nodes`` makes of their values."""
    # Imported here, so that launch files can be read and tested where these are not installed.
    from launch.actions import DeclareLaunchArgument, ExecuteProcess, OpaqueFunction, Shutdown
    from launch.launch_description import LaunchDescription
    from launch_ros.actions import Node

    def action(node: NodeSpec, namespace: str, params_file: Path) -> Any:
        process = {"output": "screen", "on_exit": Shutdown() if node.essential else None}
        if node.package is None:
            return ExecuteProcess(cmd=[node.name, *node.arguments], **process)
        return Node(
            package=node.package,
            executable=node.name,
            namespace=namespace,
            parameters=[params_file, node.parameters] if node.package == "apg_ros" else [node.parameters],
            remappings=list(node.remappings.items()),
            arguments=list(node.arguments),
            **process,
        )

    def start(context: Any) -> list[Any]:
        given = context.launch_configurations
        params_file = user_path(given["params_file"])
        if not params_file.is_file():  # ROS would only warn, and run with the defaults
            raise InputError(f"params_file: there is no file '{params_file}'")
        return [action(node, given["namespace"], params_file) for node in nodes(given)]

    declared = [
        DeclareLaunchArgument(each.name, default_value=each.default, description=each.description, choices=each.choices)
        for each in arguments
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=start)])
