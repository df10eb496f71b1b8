"""How a motion went. It is solved only if all that was asked for was done, and nothing went wrong on the way."""

from dataclasses import dataclass

import numpy as np

from apg_ros.arm.gaps import narrowest
from apg_ros.arm.geometry import METRES_PER_RADIAN, clearance
from apg_ros.arm.world import ITS_LIMIT
from apg_ros.files.motion import Motion
from apg_ros.reach.situation import Situation

FAR = 0.15  # m; wider gaps are reported as this
HOLD = 0.5  # s that the tool must stay at the goal
IN_THE_WAY = 0.03  # m beyond the guard's margin within which a thing may be what stopped the arm


@dataclass(frozen=True, eq=False)
class Assessment:
    arrival: float | None  # s until the tool came within tolerance for good
    distance: float  # m from the goal at the end
    gaps: np.ndarray  # m at each tick, between the collision spheres and anything else
    contacts: tuple[str, ...]
    mishaps: tuple[str, ...]  # all that went wrong on the way, the gravest first
    ending: str  # where it ended, in words
    wants_learning: bool  # whether it set off, and fell short of the goal or of an added task with no accident to blame

    @property
    def solved(self) -> bool:
        return self.arrival is not None and not self.mishaps

    def __str__(self) -> str:
        spare = f", untouched, with {100 * self.gaps.min():.1f} cm to spare" if self.solved else ""
        return "; ".join([*self.mishaps, self.ending + spare])


def assess(situation: Situation, motion: Motion) -> Assessment:
    times = np.array(motion.times) - motion.times[0]
    if motion.gaps:
        return _assess_job(motion, float(times[-1]))
    poses = np.array(motion.poses)
    entered = float(times[~situation.at_goal(poses)].max(initial=0.0))
    arrival = entered if times[-1] - entered >= HOLD else None
    gaps = clearance(situation.world, poses, FAR)[0]
    contacts = tuple(sorted(motion.contacts))
    broken = situation.broken_along(poses, times)
    mishaps = [
        *(f"CONTACT between {contact}" for contact in contacts),
        describe_overlap(situation, poses[gaps.argmin()]),
        f"FAULT: {motion.fault}" if motion.fault else "",
        motion.trouble,
        broken,
    ]
    if arrival is None:
        ending = f"ends {describe_stop(situation, poses[-1])}"
    else:
        remark = situation.task.remark(situation.world, poses[-1])
        ending = ", ".join(filter(None, [f"arrives after {arrival:.1f} s", remark]))
    distance = float(situation.distance(poses[-1:])[0])
    fell_short = arrival is None or broken
    wants_learning = bool(np.any(motion.commands) and fell_short and not (contacts or motion.fault))
    return Assessment(arrival, distance, gaps, contacts, tuple(filter(None, mishaps)), ending, wants_learning)


def _assess_job(motion: Motion, duration: float) -> Assessment:
    """The loop has checked each step as it ended, and the simulator each contact."""
    contacts = tuple(sorted(motion.contacts))
    troubles = [f"FAULT: {motion.fault}" if motion.fault else "", motion.trouble]
    mishaps = (*(f"CONTACT between {contact}" for contact in contacts), *filter(None, troubles))
    done = not any(troubles)
    ending = f"the job is done after {duration:.1f} s" if done else "the job is not done"
    if motion.kept is not None:
        ending = f"keeps {motion.kept:.0%} of the clear part of the policy's motion for {duration:.1f} s"
    gaps = np.array(motion.gaps)
    return Assessment(duration if done else None, np.nan, gaps, contacts, mishaps, ending, wants_learning=False)


def describe_stop(situation: Situation, pose: np.ndarray) -> str:
    """What is missing at ``pose``, and what is nearest to the arm there, if anything is near."""
    near = situation.settings.guard.margin + IN_THE_WAY
    gap, names = narrowest(situation.robot, situation.world, situation.obstacles, pose, near)
    miss = situation.explain(pose)
    if not names or gap < 0:
        return miss
    if names.endswith(ITS_LIMIT):
        return f"{miss}, with {gap / METRES_PER_RADIAN:.3f} rad between {names}"
    return f"{miss}, with {1000 * gap:.0f} mm between {names}"


def describe_overlap(situation: Situation, pose: np.ndarray) -> str:
    """The deepest overlap at ``pose``, or the joint that is past its limit; empty if there is neither."""
    gap, names = narrowest(situation.robot, situation.world, situation.obstacles, pose, 0.0)
    if names.endswith(ITS_LIMIT):
        return f"{names.removesuffix(ITS_LIMIT)} was {-gap / METRES_PER_RADIAN:.3f} rad past its limit"
    return f"{names} overlap by {-1000 * gap:.1f} mm" if names else ""
