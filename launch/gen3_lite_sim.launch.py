"""A simulated Gen3 Lite adapts a policy to a scene: ros2 launch apg_ros gen3_lite_sim.launch.py"""

from pathlib import Path

from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch_ros.actions import Node

from apg_ros.resources import SAMPLE_POLICY, SAMPLE_SCENE, resource
from apg_ros.system import SIM_NAMESPACE, simulation
from launch import LaunchContext, LaunchDescription


def nodes(context: LaunchContext) -> list[Node]:
    given = context.launch_configurations
    return [
        Node(
            package="apg_ros",
            executable=node.name,
            name=node.name,
            namespace=SIM_NAMESPACE,
            parameters=[given["params_file"], node.parameters],
            output="screen",
            on_exit=Shutdown(),
        )
        for node in simulation(Path(given["scene"]), Path(given["policy"]))
    ]


def generate_launch_description() -> LaunchDescription:
    arguments = {
        "scene": (resource(SAMPLE_SCENE), "Scene file: the start, the goal and the obstacles."),
        "policy": (resource(SAMPLE_POLICY), "Policy file of the black box."),
        "params_file": (resource("config/parameters.yaml"), "ROS parameter file for all the nodes."),
    }
    declared = [
        DeclareLaunchArgument(name, default_value=str(value), description=text)
        for name, (value, text) in arguments.items()
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=nodes)])
