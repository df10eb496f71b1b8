"""Compiles the kernels that read point clouds and meshes: ``python -m apg_ros.perception.warm_up``."""

import numpy as np

from apg_ros.arm.kinematics import link_frames
from apg_ros.arm.robot import Robot, gen3_lite
from apg_ros.arm.world import build_world
from apg_ros.perception.cloud import CloudMap, Sighting


def warm_up(robot: Robot) -> None:
    """Load every kernel that a frame can need."""
    cloud_map = CloudMap(robot)
    arm = build_world(robot)
    poses = np.zeros((1, robot.joint_count))
    link_frames(arm, poses)
    for distance in 0.5, 0.7:
        cloud_map.update(Sighting(0, np.full((9, 3), distance), np.zeros(3), poses), arm, 0.0, 0.0)


if __name__ == "__main__":
    from apg_ros.perception.mesh import cover

    warm_up(gen3_lite())
    cover.warm_up()
