"""Pick and place over ROS. First start the cell, with its own job left unsent:

ros2 launch apg_ros gen3_lite_sim.launch.py scene:=examples/cup.yaml send_goal:=false
"""

import sys

from apg_ros import Client

HOME = [-0.193, -0.065, 1.077, 1.571, 1.999, 1.378]

with Client(sys.argv[1] if len(sys.argv) > 1 else "sim") as arm:
    outcome = (
        arm.grasp([0.3, -0.42, 0.09], [0.674, 0.674, 0.214, 0.214], "cup")
        and arm.place([0.355, 0.355, 0.21], on="shelf")
        and arm.reach(joints=HOME)
    )
    if outcome.cause == "nothing_grasped":
        arm.reach(joints=HOME)
print(outcome)
sys.exit(not outcome)
