"""The windows that a launch can open. Closing one ends nothing else."""

import os
from collections.abc import Mapping

from apg_ros.arm.description import robot_description, ros_package
from apg_ros.arm.robot import gen3_lite
from apg_ros.errors import InputError
from apg_ros.resources import resource
from apg_ros.ros.launching import BOOLEAN, Argument
from apg_ros.ros.system import NodeSpec

WHERE_POSSIBLE = ("auto", *BOOLEAN)
RVIZ_ARGUMENT = Argument("rviz", "auto", "Open RViz; auto does if it is installed and has a screen.", WHERE_POSSIBLE)


def opens(given: Mapping[str, str], window: str, lack: str) -> bool:
    """Whether the argument ``window`` asks for its window. ``lack`` says why it cannot be had, if so."""
    if given[window] == "true" and lack:
        raise InputError(f"{window}:=true: {lack}")
    screen = bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))
    return given[window] == "true" or (given[window] == "auto" and screen and not lack)


def rviz_nodes(given: Mapping[str, str], use_sim_time: bool = False) -> list[NodeSpec]:
    """RViz and the transforms that it needs, or nothing, as ``RVIZ_ARGUMENT`` has it."""
    missing = [name for name in ("rviz2", "robot_state_publisher") if not ros_package(name)]
    if not opens(given, "rviz", f"install the ROS package {' and '.join(missing)}" if missing else ""):
        return []
    # Transforms stay in the namespace, so that a simulated arm's never mix with a real one's.
    clock = {"use_sim_time": use_sim_time}
    transforms = {"/tf": "tf", "/tf_static": "tf_static"}
    model = {"robot_description": robot_description(gen3_lite())}
    view = ("-d", str(resource("config/apg.rviz")))
    return [
        NodeSpec("robot_state_publisher", clock | model, transforms, essential=False, package="robot_state_publisher"),
        NodeSpec("rviz2", clock, transforms, essential=False, package="rviz2", arguments=view),
    ]
