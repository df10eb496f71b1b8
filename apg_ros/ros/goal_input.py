"""Takes goals and jobs from the topics to the loop, and answers each with its outcome.

Each is taken once, and none that is old or that repeats a cancelled one.
"""

import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import PointStamped, PoseStamped
from sensor_msgs.msg import JointState
from std_msgs.msg import String

from apg_ros.arm.robot import BASE_FRAME
from apg_ros.errors import InputError
from apg_ros.files.document import Entry
from apg_ros.files.steps import parse_angles, parse_steps
from apg_ros.ros import topics
from apg_ros.ros.frames import is_base, vector
from apg_ros.ros.outcomes import outcome_message
from apg_ros.ros.tunable_node import TunableNode
from apg_ros.runtime.goal_stream import GoalStream
from apg_ros.runtime.loop import ControlLoop
from apg_ros.runtime.outcome import Cause, Outcome
from apg_ros.runtime.request import LONGEST_BLOCK
from apg_ros.runtime.states import State
from apg_ros.tasks.task import Task, goal_task, joint_task

OLD_GOAL = (
    "discarded a goal that, by its sender's clock, is from before the last enabling, cancellation or clearing of a "
    "fault, or has waited too long; send it again"
)
REPEATED = "the cancelled one is still being repeated; pause its publisher, or send another"
MOST_REPEATS = 20

# Brings a goal into base_link, and in time calls back with its position there, or with why that cannot be had.
Locator = Callable[[PointStamped, Callable[[np.ndarray | str], None]], None]


class GoalInput:
    def __init__(self, node: TunableNode, loop: ControlLoop, locate: Locator, started: int, prefix: str) -> None:
        """``started`` is when the node began to start, ns. A goal that was sent about then is meant for it.

        ``prefix`` stands before the joints' names.
        """
        self._node = node
        self._loop = loop
        self._locate = locate
        self._stream = GoalStream()
        self._void_before = started - round(LONGEST_BLOCK * 1e9)  # ns
        self._newest = 0  # counts whatever replaces a goal that is still being located
        self._awake = time.monotonic()
        self.advice = ""  # why there is no goal, though one is being sent
        self._joint_names = [prefix + joint for joint in loop.policy.robot.joints]
        self._awaited: Future[Outcome] | None = None
        self._names: list[str] = []  # of the messages that have asked for it
        self._outcomes = node.create_publisher(DiagnosticStatus, topics.OUTCOME, topics.KEPT)
        topics.latest(node, JointState, topics.GOAL_JOINTS, self._on_joints, self._on_overtaken)
        topics.latest(node, String, topics.JOB, self._on_job, self._on_overtaken)
        topics.latest(node, PointStamped, topics.GOAL, self._on_point, self._on_overtaken)
        topics.latest(node, PoseStamped, topics.GOAL_POSE, self._on_pose, self._on_overtaken)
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

    def _is_fresh(self, name: str, sent: int) -> bool:
        self._notice_hang()
        if sent < self._void_before:
            self._node.get_logger().warning(OLD_GOAL)
            self._answer(name, Outcome(Cause.EXPIRED, OLD_GOAL))
        return sent >= self._void_before

    def _on_point(self, message: PointStamped, sent: int) -> None:
        name = _name(message, sent)
        if not self._is_fresh(name, sent):
            return
        if is_base(message.header.frame_id):
            self._newest += 1
            self._take_position(name, vector(message.point))
            return
        newest = self._newest

        def located(position: np.ndarray | str) -> None:
            if newest != self._newest:
                self._answer(name, Outcome(Cause.REPLACED, "a newer goal or a cancellation has come"))
            elif isinstance(position, str):
                self._refuse(name, position)
            else:
                self._take_position(name, position)

        self._locate(message, located)

    def _on_pose(self, message: PoseStamped, sent: int) -> None:
        name = _name(message, sent)
        if not self._is_fresh(name, sent):
            return
        self._newest += 1
        turn = message.pose.orientation
        frame = message.header.frame_id
        orientation = np.array([turn.w, turn.x, turn.y, turn.z])
        length = np.linalg.norm(orientation)
        if not is_base(frame):
            self._refuse(name, f"the goal pose is in the frame '{frame}'; publish it in '{BASE_FRAME}'")
        elif abs(length - 1) < 0.02:
            self._take_position(name, vector(message.pose.position), orientation / length)
        else:
            self._refuse(name, f"the goal's orientation {orientation.tolist()} must have length 1")

    def _on_joints(self, message: JointState, sent: int) -> None:
        name = _name(message, sent)
        if not self._is_fresh(name, sent):
            return
        self._newest += 1
        robot = self._loop.policy.robot
        given = dict(zip(message.name or self._joint_names, message.position, strict=False))
        try:
            if len(given) != len(message.position) or not given.keys() >= set(self._joint_names):
                raise InputError(
                    f"{topics.GOAL_JOINTS}: must have a position for each of {', '.join(self._joint_names)}"
                )
            angles = Entry(Path(topics.GOAL_JOINTS), "position", [given[joint] for joint in self._joint_names])
            self._take(name, joint_task(robot, parse_angles(angles, robot)))
        except InputError as error:
            self._refuse(name, str(error))

    def _on_job(self, message: String, sent: int) -> None:
        name = _name(message, sent)
        if not self._is_fresh(name, sent):
            return
        try:
            job = Entry.of_text(message.data, topics.JOB)
            steps = parse_steps(job.mapping(["steps"], ["id"])["steps"], self._loop.policy.robot)
        except InputError as error:
            self._node.get_logger().error(str(error))
            self._loop.cancel()
            self._answer(name, Outcome(Cause.INVALID, str(error)))
            return
        self._newest += 1
        self._stream = GoalStream()
        self.advice = ""
        self._follow(name, self._loop.begin(steps))

    def _on_overtaken(self, message: String | PointStamped | PoseStamped | JointState, sent: int) -> None:
        self._answer(_name(message, sent), Outcome(Cause.REPLACED, "a newer goal has come"))

    def _take_position(self, name: str, position: np.ndarray, orientation: np.ndarray | None = None) -> None:
        if np.isfinite(position).all():
            self._take(name, goal_task(position, orientation))
        else:
            self._refuse(name, f"the goal {position.tolist()} is not three finite numbers")

    def _take(self, name: str, task: Task) -> None:
        loop = self._loop
        repeats = self._stream.continues(task, loop.clock(), loop.under_way)
        self.advice = REPEATED if repeats and loop.state is State.IDLE else ""
        if self.advice:
            self._answer(name, Outcome(Cause.CANCELLED, REPEATED))
        else:
            self._follow(name, loop.set_goal(task, repeated=repeats))

    def _refuse(self, name: str, problem: str) -> None:
        """A publisher that sends such a goal cannot be relied on, so it is a fault."""
        self._loop.fail(InputError(problem))
        self._answer(name, Outcome(Cause.INVALID, problem))

    def _follow(self, name: str, outcome: Future[Outcome]) -> None:
        """Of a stream that repeats one goal, only the first messages and the latest are answered."""
        if outcome.done():
            self._answer(name, outcome.result())
        elif outcome is not self._awaited:
            self._awaited = outcome
            self._names = names = [name]
            outcome.add_done_callback(lambda _: self._answer_all(names, outcome.result()))
        elif name not in self._names:
            self._names[MOST_REPEATS:] = [name]

    def _answer_all(self, names: list[str], outcome: Outcome) -> None:
        for name in names:
            self._answer(name, outcome)

    def _answer(self, name: str, outcome: Outcome) -> None:
        self._outcomes.publish(outcome_message(name, outcome))


def _name(message: String | PointStamped | PoseStamped | JointState, sent: int) -> str:
    """What an outcome is called: after a job's id or a goal's stamp or, with neither, when it was sent."""
    if not isinstance(message, String):
        return _seconds(message.header.stamp.sec * 10**9 + message.header.stamp.nanosec or sent)
    with suppress(InputError):
        return Entry.of_text(message.data, topics.JOB).at("id").text()
    return _seconds(sent)


def _seconds(nanoseconds: int) -> str:
    return f"{nanoseconds // 10**9}.{nanoseconds % 10**9:09}"
