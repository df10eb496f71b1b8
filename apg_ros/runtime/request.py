"""One move, from being asked for until it is reached or dropped. It does not last for ever."""

from dataclasses import dataclass, field

import numpy as np

from apg_ros.adaptation.detours import Detour
from apg_ros.arm.robot import RATE
from apg_ros.arm.world import OPEN, Grip
from apg_ros.reach.situation import Situation
from apg_ros.reach.skill import SkillController
from apg_ros.tasks.task import SkillTask, Task

# Once the arm has stood for this long, nobody expects it to set off.
LONGEST_BLOCK = 10.0  # s with no way
LONGEST_WAIT = 30.0  # s for any reason
LONGEST_MOTION = 15.0  # s at full pace, for an arm that has stopped getting nearer
REMEMBERED = 20_000  # ticks
HEADWAY = 0.005  # m nearer to the goal in a third of that time, for which an arm is given more


@dataclass(eq=False)
class Request:
    task: Task
    renewed: float  # s: when it was last asked for, or the arm last moved
    start_spread: float = 0.0  # rad around the start that its first training covers
    dither: bool = False
    grip: Grip = OPEN  # what holds for the held object on the way
    holding: bool = False  # whether there is one
    refused: bool = False  # whether what blocks it is a refusal, and not the want of a way
    attempts: int = 0  # to learn a way, or to get unstuck, since the world last changed
    failure: str = "no way through was found"  # how the last of them ended
    doubt: str = ""  # set if the policy would miss the goal even with nothing in its way
    poses: list[np.ndarray] = field(default_factory=list)  # rad, at each tick in which the arm was driven
    velocities: list[np.ndarray] = field(default_factory=list)  # rad/s
    set_off: int = 0  # the place in those where the arm last set off
    first_way: Detour | None = None  # if the arm is on one
    improved: bool = False  # whether something better has been asked for since it set off
    skill: SkillController | None = None  # if the task is one
    ticks: int = 0  # in which the arm was driven
    _blocked_since: float = np.inf

    @property
    def motion(self) -> tuple[np.ndarray, np.ndarray]:
        return np.array(self.poses), np.array(self.velocities)

    @property
    def has_lasted(self) -> bool:
        """Whether a skill has been kept up for its duration."""
        return isinstance(self.task, SkillTask) and self.ticks >= self.task.duration * RATE

    def record(self, pose: np.ndarray, velocity: np.ndarray) -> None:
        """A tick in which the arm was driven. Of a motion without end, only the latest are kept."""
        self.ticks += 1
        self.poses.append(pose)
        self.velocities.append(velocity)
        if len(self.poses) > 2 * REMEMBERED:
            del self.poses[:REMEMBERED], self.velocities[:REMEMBERED]
            self.set_off -= REMEMBERED

    def renew(self, now: float) -> None:
        self.renewed = now
        self._blocked_since = np.inf

    def expiry(self, now: float, blocked: bool) -> str:
        """How long the arm has stood, in words, if that is too long; else empty."""
        if blocked:
            self._blocked_since = min(self._blocked_since, now)
            if now - self._blocked_since > LONGEST_BLOCK:
                return f"blocked for {LONGEST_BLOCK:g} s"
        return f"at a standstill for {now - self.renewed:.0f} s" if now - self.renewed > LONGEST_WAIT else ""

    def out_of_time(self, situation: Situation) -> bool:
        """Whether the arm has been moving for long, and is getting no nearer."""
        allowed = round(LONGEST_MOTION / situation.pace * RATE)  # ticks
        if self.task.endless or len(self.poses) - self.set_off < allowed:
            return False
        earlier, latest = situation.distance(np.array([self.poses[-allowed // 3], self.poses[-1]]))
        return bool(earlier - latest < HEADWAY)
