"""The gripper and what is in it, kept in step with each other and with the obstacles."""

from collections.abc import Sequence

import numpy as np

from apg_ros.arm.kinematics import tool_pose
from apg_ros.arm.obstacle import Obstacle
from apg_ros.arm.robot import Robot
from apg_ros.arm.world import build_world
from apg_ros.runtime.gripper import Gripper
from apg_ros.runtime.inputs import Clock, Inputs
from apg_ros.runtime.payload import Payload
from apg_ros.runtime.request import Request
from apg_ros.tasks.task import PoseTask


class Hand:
    def __init__(self, robot: Robot, inputs: Inputs, clock: Clock) -> None:
        self.gripper = Gripper(clock)
        self.payload = Payload()
        self._inputs = inputs
        self._arm = build_world(robot)

    def measure(self, closure: float) -> None:
        """From 0, open, to 1, closed."""
        if self.gripper.measure(closure):
            self._inputs.changed = True

    def update(self, table: float) -> None:
        """Notice that an object has been grasped or let go, whoever asked for that. ``table`` is its height, m."""
        gripper = self.gripper
        inputs = self._inputs
        busy = gripper.busy
        if gripper.responded or not busy:
            gripper.command = None
        if gripper.closure is not None and self.payload.has_news(gripper.closure, not busy):
            tool = tool_pose(self._arm, inputs.position)
            self.payload.update(gripper.closure, gripper.responded, tool, inputs.obstacles, table)
            inputs.changed = True

    def obey_policy(self, closure: float | None) -> None:
        """A policy may work the gripper as it drives, unless a job has put something in it."""
        if closure is not None and closure != self.gripper.target and not self.payload.held:
            self.gripper.ask(closure)

    def forget(self) -> None:
        self.payload.forget()
        self._inputs.changed = True

    def obstacles(self, request: Request) -> Sequence[Obstacle]:
        """The reported ones, put right by what the arm has moved, and by what it may have between its fingers."""
        position = self._inputs.position
        grasps: list[tuple[np.ndarray, np.ndarray]] = []
        if not self.payload.held:
            grasps.append(tool_pose(self._arm, request.poses[0] if request.poses else position))
            if isinstance(request.task, PoseTask):
                grasps.append((request.task.position, request.task.rotation))
        return self.payload.obstacles(self._inputs.obstacles, tool_pose(self._arm, position), grasps)
