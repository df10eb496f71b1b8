"""Takes the trajectories that a policy's node publishes to the loop."""

import time
from typing import Any

import numpy as np
from trajectory_msgs.msg import JointTrajectory

from apg_ros.errors import InputError
from apg_ros.files.trajectory import checked_trajectory
from apg_ros.ros import topics
from apg_ros.ros.tunable_node import TunableNode
from apg_ros.runtime.goal_stream import REPEAT
from apg_ros.runtime.loop import ControlLoop
from apg_ros.runtime.states import State

OTHER_CLOCK = 10.0  # s from now at which a stamp cannot be meant
STILL_COMING = "the policy's trajectories are ignored, since they were cancelled; pause its node, and they count again"


class TrajectoryInput:
    def __init__(self, node: TunableNode, loop: ControlLoop, prefix: str) -> None:
        """``prefix`` stands before the joints' names."""
        self._node = node
        self._loop = loop
        self._joints = [prefix + joint for joint in loop.policy.robot.joints]
        self._heard = -np.inf
        self._ignoring = False
        topics.follow(node, JointTrajectory, loop.policy.topic, self._on_trajectory, depth=1)

    @property
    def advice(self) -> str:
        return STILL_COMING if self._ignoring and time.monotonic() - self._heard < REPEAT else ""

    def void(self, repeats_count: bool) -> None:
        """As for goals: unless ``repeats_count``, a node that goes on publishing is ignored until it has paused."""
        self._ignoring = not repeats_count

    def _on_trajectory(self, message: JointTrajectory, info: dict[str, Any]) -> None:
        came = topics.arrival_time(info)
        self._ignoring = self._ignoring and came - self._heard < REPEAT
        self._heard = came
        loop = self._loop
        if self._ignoring or loop.state in (State.DISABLED, State.FAULT):
            return
        if not message.points:  # as for a trajectory controller, that is a stop
            if loop.state is State.TRACKING:
                loop.cancel()
            return
        try:
            loop.set_trajectory(*self._read(message, came))
        except InputError as error:
            loop.fail(InputError(f"{loop.policy.topic}: {error}"))

    def _read(self, message: JointTrajectory, came: float) -> tuple[np.ndarray, np.ndarray]:
        """Its times on the steady clock, s, and the arm's positions in its own order, rad."""
        names = list(message.joint_names) or self._joints
        if not set(self._joints) <= set(names) or any(len(point.positions) != len(names) for point in message.points):
            raise InputError(f"each point must have a position for each of {', '.join(self._joints)}")
        stamp = topics.seconds(message.header.stamp)
        age = self._node.seconds() - stamp
        if stamp and abs(age) > OTHER_CLOCK:
            raise InputError(f"a trajectory is stamped {abs(age):.0f} s from now; check its clock, and use_sim_time")
        times, positions = checked_trajectory(
            self._loop.policy.robot,
            [topics.seconds(point.time_from_start) for point in message.points],
            np.array([point.positions for point in message.points])[:, [names.index(joint) for joint in self._joints]],
        )
        return times + (time.monotonic() - age if stamp else came), positions
