"""Turns a list of nodes into what ``ros2 launch`` wants, so that a launch file is plain data and one function."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from apg_ros.errors import InputError
from apg_ros.resources import resource, user_path
from apg_ros.system import NodeSpec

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
