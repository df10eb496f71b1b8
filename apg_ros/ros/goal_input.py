"""Takes goals from the topics to the loop: each once, and none that is old or that repeats a cancelled one."""

import time
from collections.abc import Callable

import numpy as np
from geometry_msgs.msg import PointStamped, PoseStamped

from apg_ros.arm.robot import BASE_FRAME
from apg_ros.errors import InputError
from apg_ros.ros import topics
from apg_ros.ros.frames import is_base, vector
from apg_ros.ros.tunable_node import TunableNode
from apg_ros.runtime.goal_stream import GoalStream
from apg_ros.runtime.loop import ControlLoop
from apg_ros.runtime.request import LONGEST_BLOCK
from apg_ros.runtime.states import State
from apg_ros.tasks.task import goal_task

OLD_GOAL = (
    "discarded a goal that, by its sender's clock, is from before the last enabling, cancellation or clearing of a "
    "fault, or has waited too long; send it again"
)
REPEATED = "the cancelled one is still being repeated; pause its publisher, or send another"

# Brings a goal into base_link, and in time calls back with its position there, or with why that cannot be had.
Locator = Callable[[PointStamped, Callable[[np.ndarray | str], None]], None]


class GoalInput:
    def __init__(self, node: TunableNode, loop: ControlLoop, locate: Locator, started: int) -> None:
        """``started`` is when the node began to start, ns. A goal that was sent about then is meant for it."""
        self._node = node
        self._loop = loop
        self._locate = locate
        self._stream = GoalStream()
        self._void_before = started - round(LONGEST_BLOCK * 1e9)  # ns
        self._newest = 0  # counts whatever replaces a goal that is still being located
        self._awake = time.monotonic()
        self.advice = ""  # why there is no goal, though one is being sent
        topics.latest(node, PointStamped, topics.GOAL, self._on_point)
        topics.latest(node, PoseStamped, topics.GOAL_POSE, self._on_pose)
        node.every(1.0, self._notice_hang)

    def void(self, repeats_count: bool) -> None:
        """Discard every goal sent until now. Unless ``repeats_count``, so too those of a publisher that goes on."""
        self._void_before = time.time_ns()
        self._newest += 1
        self.advice = ""
        if repeats_count:
            self._stream = GoalStream()

    def _notice_hang(self) -> None:
        """A goal that waited while this process stood still is no longer expected to move the arm."""
        now = time.monotonic()
        if now - self._awake > LONGEST_BLOCK:
            self.void(repeats_count=True)
        self._awake = now

    def _is_fresh(self, sent: int) -> bool:
        self._notice_hang()
        if sent < self._void_before:
            self._node.get_logger().warning(OLD_GOAL)
        return sent >= self._void_before

    def _on_point(self, message: PointStamped, sent: int) -> None:
        if not self._is_fresh(sent):
            return
        if is_base(message.header.frame_id):
            self._newest += 1
            self._take(vector(message.point))
            return
        newest = self._newest

        def located(position: np.ndarray | str) -> None:
            if newest != self._newest:
                return
            if isinstance(position, str):
                self._loop.fail(InputError(position))
            else:
                self._take(position)

        self._locate(message, located)

    def _on_pose(self, message: PoseStamped, sent: int) -> None:
        if not self._is_fresh(sent):
            return
        self._newest += 1
        turn = message.pose.orientation
        frame = message.header.frame_id
        orientation = np.array([turn.w, turn.x, turn.y, turn.z])
        length = np.linalg.norm(orientation)
        if not is_base(frame):
            self._loop.fail(InputError(f"the goal pose is in the frame '{frame}'; publish it in '{BASE_FRAME}'"))
        elif abs(length - 1) < 0.02:
            self._take(vector(message.pose.position), orientation / length)
        else:
            self._loop.fail(InputError(f"the goal's orientation {orientation.tolist()} must have length 1"))

    def _take(self, position: np.ndarray, orientation: np.ndarray | None = None) -> None:
        loop = self._loop
        if not np.isfinite(position).all():
            loop.fail(InputError(f"the goal {position.tolist()} is not three finite numbers"))
            return
        task = goal_task(position, orientation)
        repeats = self._stream.continues(task, loop.clock(), loop.under_way)
        self.advice = REPEATED if repeats and loop.state is State.IDLE else ""
        if not (self.advice or (repeats and loop.renew_goal(task))):
            loop.set_goal(task)
