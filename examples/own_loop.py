"""Drive an arm from your own loop, with no ROS."""

from pathlib import Path

import yaml
from toy_arm import ToyArm

from apg_ros import Adapter

examples = Path(__file__).parent
scene = yaml.safe_load((examples / "shelf.yaml").read_text())
arm = ToyArm(scene["start"])

with Adapter(examples / "policy/reach.yaml", blocking=True) as adapter:
    adapter.set_obstacles(scene["obstacles"])
    adapter.set_goal(scene["goal"])
    while adapter.status not in ("arrived", "blocked", "fault"):
        arm.send(adapter.step(arm.position, arm.velocity))
    print(f"{adapter.status}: {adapter.reason}")
