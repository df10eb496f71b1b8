"""A physical Gen3 Lite, disabled and slow: ros2 launch apg_ros gen3_lite_real.launch.py robot_ip:=... scene:=..."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from apg_ros.backends.kortex.session import Login
from apg_ros.errors import InputError
from apg_ros.resources import SAMPLE_POLICY, resource, user_path
from apg_ros.ros.launching import (
    ARM_ARGUMENTS,
    VIEWER_ARGUMENTS,
    Argument,
    careful_nodes,
    common_arguments,
    launch_description,
    number,
    viewer_nodes,
)
from apg_ros.ros.rviz import RVIZ_ARGUMENT, rviz_nodes
from apg_ros.ros.system import REAL_NAMESPACE, NodeSpec

TOOL_SPEED_LIMIT = 0.25  # m/s: the arm's own. Above it, it would not move as the guard has foreseen.

ARGUMENTS = [
    Argument("robot_ip", None, "The arm's IPv4 address. The password is the environment variable KORTEX_PASSWORD."),
    Argument("username", Login.username, "User to log in to the arm as."),
    Argument("scene", "", "Scene file: the obstacles, and the goal that scene_publisher/send_goal sends."),
    Argument("policy", str(resource(SAMPLE_POLICY)), "Policy file of the black box."),
    *ARM_ARGUMENTS,
    Argument("connection_timeout", str(Login.connection_timeout), "Silence that halts the arm, s."),
    Argument("moveit", "off", "Whose planning scene to take obstacles from.", ("off", "move_group", "standalone")),
    replace(RVIZ_ARGUMENT, default="false"),  # a click in it can send a goal
    *VIEWER_ARGUMENTS,
    *common_arguments(REAL_NAMESPACE),
]


def nodes(given: Mapping[str, str]) -> list[NodeSpec]:
    if number(given, "tool_speed") >= TOOL_SPEED_LIMIT:
        raise InputError(f"tool_speed must be below the arm's own {TOOL_SPEED_LIMIT} m/s, not {given['tool_speed']}")
    scene = user_path(given["scene"]) if given["scene"] else None
    adapter = {}
    arm = {"robot_ip": given["robot_ip"], "connection_timeout": number(given, "connection_timeout")}
    if given["username"] != Login.username:  # else params_file may name the user
        arm["username"] = given["username"]
    others = [NodeSpec("kortex_arm", arm)]
    if scene:
        others.append(NodeSpec("scene_publisher", {"scene": str(scene), "send_goal": False}))
    if given["moveit"] != "off":
        adapter["obstacle_sources"] = "moveit_scene"
        others.append(NodeSpec("moveit_scene", {"standalone": given["moveit"] == "standalone"}, essential=False))
    return [*careful_nodes(given, scene, **adapter), *others, *rviz_nodes(given), *viewer_nodes(given)]


def generate_launch_description() -> Any:
    return launch_description(ARGUMENTS, nodes)
