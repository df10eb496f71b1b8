"""Breaks the steps of a job into legs: moves of the arm, and waits for the gripper.

Each leg is worked out only when the one before has ended, from where the arm and the objects then are.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass

import numpy as np

from apg_ros.arm.obstacle import UP, Obstacle, objects, parts_of, united
from apg_ros.arm.world import OPEN, Grip
from apg_ros.reach import handling
from apg_ros.reach.situation import Situation
from apg_ros.runtime.hand import Hand
from apg_ros.runtime.outcome import Cause, JobError, Outcome
from apg_ros.runtime.payload import EMPTY
from apg_ros.tasks.step import Step, flaw_in
from apg_ros.tasks.task import PLACING_TOLERANCE, Task, TrajectoryTask

CLOSING = "closing the gripper"
OPENING = "opening the gripper"
SUPPORTS = 8  # parts of an object that are tried, since this is done within a tick


@dataclass(frozen=True, eq=False)
class Move:
    task: Task
    grip: Grip = OPEN  # what holds for the held object; the closure is taken as measured
    holding: bool = False


@dataclass(frozen=True)
class Wait:
    """Until the arm and the gripper are at rest."""

    reason: str = "waiting for the arm and the gripper to be at rest"


Leg = Move | Wait
# The situation as it is now, whatever its task, and the arm's pose, rad.
Present = Callable[[], tuple[Situation, np.ndarray]]


class Job:
    """A ``patient`` one waits a while for a blocked way to open. Others end at once, so that a script can go on."""

    def __init__(self, steps: Sequence[Step], patient: bool, hand: Hand, present: Present) -> None:
        self.steps = steps
        self.patient = patient
        self.outcome: Future[Outcome] = Future()
        self.outcome.set_running_or_notify_cancel()  # only the loop can cancel it, since that stops the arm too
        self.number = 1  # of the step in hand
        self._gripper = hand.gripper
        self._payload = hand.payload
        self._present = present

    def end(self, cause: Cause, reason: str) -> None:
        if not self.outcome.done():
            self.outcome.set_result(Outcome(cause, reason))

    @property
    def summary(self) -> str:
        """What has been done, once it all has."""
        last = self.steps[-1]
        if last.grasp is not None or last.place_on is not None:
            return f"the object is {'set down' if last.place_on else 'grasped'}"
        return "the skill has run for its duration" if last.task.endless else "at the goal"

    def about_step(self, reason: str) -> str:
        return f"step {self.number}: {reason}" if len(self.steps) > 1 else reason

    def legs(self) -> Iterator[Leg]:
        """Raises ``JobError``, though never before the first leg: nothing need be known by then."""
        if isinstance(self.steps[0].task, TrajectoryTask):  # it has its own timing, and waits for nothing
            yield Move(self.steps[0].task, holding=self._payload.held is not None)
            return
        if self._gripper.busy or self._payload.held or any(step.handles for step in self.steps):
            yield Wait()
            self._check()
        for number, step in enumerate(self.steps, 1):
            self.number = number
            if step.grasp is not None:
                yield from self._grasp(step)
            elif self._payload.held:
                yield from self._carry(step)
            else:
                yield Move(step.task)
                if self._gripper.busy:  # the policy has set it going
                    yield Wait()

    def _check(self) -> None:
        held = self._payload.held
        if flaw := flaw_in(self.steps, objects(self._present()[0].obstacles), held.name if held else None):
            self.number = flaw[0] + 1
            raise JobError(Cause.INVALID, flaw[1])
        if self._gripper.closure is None and any(step.handles for step in self.steps):
            raise JobError(Cause.GRIPPER, "there is no word of a gripper; report its closure with the joint states")

    def _grasp(self, step: Step) -> Iterator[Leg]:
        yield from self._open()
        yield Move(step.task)
        yield Wait(CLOSING)
        situation, pose = self._present()
        target, parts = _object_at(situation, pose, step.grasp or "")
        _refuse(handling.stroke_trouble(situation, pose, 1.0, parts or ([target] if target else [])))
        self._payload.expect(target)
        yield from self._stroke(1.0, CLOSING)
        closure = self._gripper.closure or 0.0
        if closure >= EMPTY:
            name = f"'{step.grasp}'" if step.grasp else "the object"
            raise JobError(Cause.NOTHING_GRASPED, f"the gripper closed on nothing: {name} is not between the fingers")
        if not self._payload.held:
            raise JobError(Cause.GRIPPER, "the gripper has closed on something that is not known to be there")

    def _carry(self, step: Step) -> Iterator[Leg]:
        self._payload.supported = False
        grip = Grip(upright=self._payload.up if step.upright else ())
        situation, pose = self._present()
        if lift := handling.lift(situation, pose, grip):
            yield Move(*lift, holding=True)
        if step.place_on is None:
            yield Move(step.task, grip, holding=True)
            return
        # The support is looked at again before each move, since it may have been moved meanwhile.
        yield Move(self._placing(step, grip).above, grip, holding=True)
        placing = self._placing(step, grip)
        yield Move(placing.down, placing.grip, holding=True)
        yield Wait(OPENING)
        if not self._placing(step, grip).down.same_as(placing.down, PLACING_TOLERANCE):
            raise JobError(Cause.REFUSED, f"'{step.place_on}' has moved while the object was lowered onto it")
        self._payload.supported = True
        yield from self._open()

    def _placing(self, step: Step, grip: Grip) -> handling.Placing:
        situation, pose = self._present()
        support = _support(situation, pose, step, grip)
        placing = handling.placing(situation, pose, step.task, support, grip)
        _refuse(placing.trouble)
        return placing

    def _open(self) -> Iterator[Leg]:
        if not self._gripper.is_at(0.0):
            yield Wait(OPENING)
            situation, pose = self._present()
            _refuse(handling.stroke_trouble(situation, pose, 0.0))
            yield from self._stroke(0.0, OPENING)
        if not self._gripper.is_at(0.0):
            raise JobError(Cause.GRIPPER, f"the gripper has stuck, {self._gripper.closure:.0%} closed")

    def _stroke(self, closure: float, reason: str) -> Iterator[Leg]:
        self._gripper.ask(closure)
        yield Wait(reason)
        if not self._gripper.responded:
            raise JobError(Cause.GRIPPER, "the gripper does not respond; check that its commands are passed on")


def _object_at(situation: Situation, pose: np.ndarray, name: str) -> tuple[Obstacle | None, list[Obstacle]]:
    """As ``handling.object_at``, but an object that has parts is taken whole, by any of them."""
    names = [part.name for part in parts_of(name, situation.obstacles)] if name else []
    for each in names or [name]:
        target, seen = handling.object_at(situation, pose, each)
        if target:
            parts = parts_of(name or target.whole, situation.obstacles)
            return (target, seen) if target.name == target.whole else (united(parts), [*seen, *parts])
    return None, []


def _support(situation: Situation, pose: np.ndarray, step: Step, grip: Grip) -> str:
    """The name of what ``place_on`` means: of an object's parts, the highest that the held one can be set on.

    If there is none, it is the one whose top is nearest to the goal, which best tells the user what is wrong.
    """
    name = step.place_on or ""
    parts = parts_of(name, situation.obstacles)
    if len(parts) < 2:
        return name
    goal = step.task.position

    def top(part: Obstacle) -> float:
        return float(part.position[2]) + part.extent(UP)

    def aside(part: Obstacle) -> float:
        """How far the goal is from being over it, m."""
        local = (np.r_[goal[:2], top(part)] - part.position) @ part.rotation
        return float(np.linalg.norm((np.abs(local) - part.size / 2).clip(min=0)))

    nearest = sorted(parts, key=lambda part: (top(part) > goal[2], aside(part) + abs(goal[2] - top(part))))[:SUPPORTS]
    serving = [part for part in nearest if not handling.placing(situation, pose, step.task, part.name, grip).trouble]
    return max(serving, key=top, default=nearest[0]).name


def _refuse(trouble: str) -> None:
    if trouble:
        raise JobError(Cause.REFUSED, trouble)
