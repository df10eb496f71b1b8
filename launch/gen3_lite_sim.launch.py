"""A simulated Gen3 Lite adapts a policy to a scene: ros2 launch apg_ros gen3_lite_sim.launch.py"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from apg_ros.launching import Argument, common_arguments, launch_description
from apg_ros.resources import SAMPLE_POLICY, SAMPLE_SCENE, resource
from apg_ros.system import SIM_NAMESPACE, NodeSpec, simulation

ARGUMENTS = [
    Argument("scene", str(resource(SAMPLE_SCENE)), "Scene file: the start, the goal and the obstacles."),
    Argument("policy", str(resource(SAMPLE_POLICY)), "Policy file of the black box."),
    *common_arguments(SIM_NAMESPACE),
]


def nodes(given: Mapping[str, str]) -> list[NodeSpec]:
    return simulation(Path(given["scene"]).expanduser(), Path(given["policy"]).expanduser(), given["adapter"])


def generate_launch_description() -> Any:
    return launch_description(ARGUMENTS, nodes)
