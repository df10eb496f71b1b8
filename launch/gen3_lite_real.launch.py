"""A physical Gen3 Lite, disabled and slow: ros2 launch apg_ros gen3_lite_real.launch.py robot_ip:=... scene:=..."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from apg_ros.arm.robot import TICK
from apg_ros.errors import InputError
from apg_ros.kortex.session import Login
from apg_ros.launching import Argument, common_arguments, launch_description
from apg_ros.resources import SAMPLE_POLICY, resource, user_path
from apg_ros.rviz import RVIZ_ARGUMENT, rviz_nodes
from apg_ros.system import REAL_NAMESPACE, NodeSpec, learning_nodes

TOOL_SPEED_LIMIT = 0.25  # m/s: the arm's own. Above it, it would not move as the guard has foreseen.
REACTION = 0.2  # s: covers kortex_arm's watchdog and its calls' time-outs

ARGUMENTS = [
    Argument("robot_ip", None, "The arm's IPv4 address. The password is the environment variable KORTEX_PASSWORD."),
    Argument("username", "admin", "User to log in to the arm as."),
    Argument("scene", "", "Scene file: the obstacles, and the goal that scene_publisher/send_goal sends."),
    Argument("policy", str(resource(SAMPLE_POLICY)), "Policy file of the black box."),
    Argument("speed_scale", "0.3", "Share of the joint speed limits to use. Overrides params_file."),
    Argument("tool_speed", "0.2", f"Speed that the tool is held under, m/s; below {TOOL_SPEED_LIMIT}. Likewise."),
    Argument("connection_timeout", str(Login.connection_timeout), "Silence that halts the arm, s. Likewise."),
    Argument("moveit", "off", "Whose planning scene to take obstacles from.", ("off", "move_group", "standalone")),
    replace(RVIZ_ARGUMENT, default="false"),  # a click in it can send a goal
    *common_arguments(REAL_NAMESPACE),
]


def nodes(given: Mapping[str, str]) -> list[NodeSpec]:
    scene, moveit = user_path(given["scene"]) if given["scene"] else None, given["moveit"] != "off"
    timeout = _number(given, "connection_timeout")
    adapter = {
        "enabled": False,
        "reach.speed_scale": _number(given, "speed_scale"),
        "guard.tool_speed": _number(given, "tool_speed"),
        "guard.reaction": max(REACTION, timeout + 2 * TICK),
    }
    if adapter["guard.tool_speed"] >= TOOL_SPEED_LIMIT:
        raise InputError(f"tool_speed must be below the arm's own {TOOL_SPEED_LIMIT} m/s, not {given['tool_speed']}")
    arm = {"robot_ip": given["robot_ip"], "username": given["username"], "connection_timeout": timeout}
    others = [NodeSpec("kortex_arm", arm)]
    if scene:
        others.append(NodeSpec("scene_publisher", {"scene": str(scene), "send_goal": False}))
    if moveit:
        adapter["obstacle_sources"] = "moveit_scene"
        others.append(NodeSpec("moveit_scene", {"standalone": given["moveit"] == "standalone"}, essential=False))
    policy = user_path(given["policy"])
    return [*learning_nodes(policy, given["adapter"], scene, **adapter), *others, *rviz_nodes(given)]


def _number(given: Mapping[str, str], name: str) -> float:
    try:
        return float(given[name])
    except ValueError:
        raise InputError(f"{name} must be a number, not '{given[name]}'") from None


def generate_launch_description() -> Any:
    return launch_description(ARGUMENTS, nodes)
