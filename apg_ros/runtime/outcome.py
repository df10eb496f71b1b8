"""How a goal or a job has ended, for a program to act on."""

from dataclasses import dataclass
from enum import StrEnum, auto

from apg_ros.errors import ApgError


class Cause(StrEnum):
    """docs/manipulation.md lists these for users."""

    DONE = auto()
    INVALID = auto()  # it cannot be meant as it stands
    REFUSED = auto()  # it cannot be done in any way: there is no room, or it is out of reach
    BLOCKED = auto()  # no way was found, or the arm stuck
    NOTHING_GRASPED = auto()
    DROPPED = auto()  # the held object was lost
    GRIPPER = auto()  # there is none, it does not respond, or it has closed on something unknown
    EXPIRED = auto()  # the arm had stood for too long to set off
    REPLACED = auto()  # by a newer goal
    CANCELLED = auto()
    DISABLED = auto()
    FAULT = auto()


@dataclass(frozen=True)
class Outcome:
    """It is true if all that was asked for was done."""

    cause: Cause
    reason: str  # in words and numbers, for people

    def __bool__(self) -> bool:
        return self.cause is Cause.DONE

    def __str__(self) -> str:
        return f"{self.cause}: {self.reason}"


class JobError(ApgError):
    """Ends a job, and is no fault: the arm takes the next goal."""

    def __init__(self, cause: Cause, reason: str) -> None:
        super().__init__(reason)
        self.cause = cause
