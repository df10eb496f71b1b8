"""Pick and place from your own loop, with no ROS."""

from pathlib import Path

import yaml
from toy_arm import ToyArm

from apg_ros import Adapter

examples = Path(__file__).parent
scene = yaml.safe_load((examples / "cup.yaml").read_text())
arm = ToyArm(scene["start"])


def finish(job):
    """Step until the job has ended, and return its outcome."""
    while not job.done():
        arm.send(adapter.step(arm.position, arm.velocity, arm.closure))
        if adapter.gripper_command is not None:
            arm.grip(adapter.gripper_command)
    return job.result()


with Adapter(examples / "policy/reach.yaml", blocking=True) as adapter:
    adapter.set_obstacles(scene["obstacles"])
    outcome = (
        finish(adapter.grasp([0.3, -0.42, 0.09], [0.674, 0.674, 0.214, 0.214], "cup"))
        and finish(adapter.place([0.355, 0.355, 0.21], on="shelf"))
        and finish(adapter.reach(joints=scene["start"]))
    )
    print(outcome)
