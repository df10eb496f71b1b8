"""How a motion went. It is solved only if all that was asked for was done, and nothing went wrong on the way."""

from dataclasses import dataclass

import numpy as np

from apg_ros.arm.gaps import narrowest
from apg_ros.arm.geometry import METRES_PER_RADIAN, clearance
from apg_ros.arm.world import ITS_LIMIT
from apg_ros.files.motion import Motion
from apg_ros.reach.situation import TURN_TOLERANCE, Situation
from apg_ros.reach.task_bounds import broken_along

FAR = 0.15  # m; wider gaps are reported as this
HOLD = 0.5  # s that the tool must stay at the goal
IN_THE_WAY = 0.03  # m beyond the guard's margin within which a thing may be what stopped the arm


@dataclass(frozen=True, eq=False)
class Outcome:
    arrival: float | None  # s until the tool came within tolerance for good
    distance: float  # m from the goal at the end
    turn: float | None  # rad from the goal's orientation at the end, if that binds
    gaps: np.ndarray  # m at each tick, between the collision spheres and anything else
    contacts: tuple[str, ...]
    mishaps: tuple[str, ...]  # all that went wrong on the way, the gravest first
    ending: str  # where it ended, in words
    wants_learning: bool  # whether it set off, and fell short of the goal or of a task with no accident to blame

    @property
    def solved(self) -> bool:
        return self.arrival is not None and not self.mishaps

    def __str__(self) -> str:
        spare = f", untouched, with {100 * self.gaps.min():.1f} cm to spare" if self.solved else ""
        return "; ".join([*self.mishaps, self.ending + spare])


def assess(situation: Situation, motion: Motion) -> Outcome:
    times, poses = np.array(motion.times) - motion.times[0], np.array(motion.poses)
    entered = float(times[~situation.at_goal(poses)].max(initial=0.0))
    arrival = entered if times[-1] - entered >= HOLD else None
    turn = float(situation.turn(poses[-1:])[0]) if situation.goal.orientation_binds else None
    gaps, contacts = clearance(situation.world, poses, FAR)[0], tuple(sorted(motion.contacts))
    broken = broken_along(situation, poses, times)
    mishaps = [
        *(f"CONTACT between {contact}" for contact in contacts),
        describe_overlap(situation, poses[gaps.argmin()]),
        f"FAULT: {motion.fault}" if motion.fault else "",
        motion.trouble,
        broken,
    ]
    if arrival is None:
        ending = f"ends {describe_stop(situation, poses[-1])}"
    elif turn is None:
        ending = f"arrives after {arrival:.1f} s"
    else:
        ending = f"arrives after {arrival:.1f} s, {turn:.3f} rad from the goal's orientation"
    distance = float(situation.distance(poses[-1:])[0])
    fell_short = arrival is None or broken
    wants_learning = bool(np.any(motion.commands) and fell_short and not (contacts or motion.fault))
    return Outcome(arrival, distance, turn, gaps, contacts, tuple(filter(None, mishaps)), ending, wants_learning)


def describe_miss(situation: Situation, pose: np.ndarray) -> str:
    """How far the tool is from the goal at ``pose``."""
    miss = f"{100 * situation.distance(pose[None])[0]:.1f} cm from the goal"
    if not situation.goal.orientation_binds:
        return miss
    turn = situation.turn(pose[None])[0]
    return (
        f"{miss} and {turn:.3f} rad ({np.degrees(turn):.0f}°) from its orientation, "
        f"where {100 * situation.tolerance:g} cm and {TURN_TOLERANCE:g} rad are allowed"
    )


def describe_stop(situation: Situation, pose: np.ndarray) -> str:
    """``describe_miss``, and what is nearest to the arm there, if anything is near."""
    gap, names = narrowest(situation.world, situation.obstacles, pose, situation.settings.guard.margin + IN_THE_WAY)
    miss = describe_miss(situation, pose)
    if not names or gap < 0:
        return miss
    if names.endswith(ITS_LIMIT):
        return f"{miss}, with {gap / METRES_PER_RADIAN:.3f} rad between {names}"
    return f"{miss}, with {1000 * gap:.0f} mm between {names}"


def describe_overlap(situation: Situation, pose: np.ndarray) -> str:
    """The deepest overlap at ``pose``, or the joint that is past its limit; empty if there is neither."""
    gap, names = narrowest(situation.world, situation.obstacles, pose, 0.0)
    if names.endswith(ITS_LIMIT):
        return f"{names.removesuffix(ITS_LIMIT)} was {-gap / METRES_PER_RADIAN:.3f} rad past its limit"
    return f"{names} overlap by {-1000 * gap:.1f} mm" if names else ""
