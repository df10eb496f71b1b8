"""How a motion went."""

from dataclasses import dataclass

import numpy as np

from apg_ros.arm.geometry import clearance
from apg_ros.arm.world import ITS_LIMIT, describe_pair
from apg_ros.files.motion import Motion
from apg_ros.reach.situation import Situation

FAR = 0.15  # m; wider gaps are reported as this
HOLD = 0.5  # s that the tool must stay at the goal


@dataclass(frozen=True, eq=False)
class Outcome:
    arrival: float | None  # s until the tool came within tolerance for good
    distance: float  # m from the goal at the end
    gaps: np.ndarray  # m at each tick, between the collision spheres and anything else
    nearest: str  # the two things behind the least gap
    contacts: tuple[str, ...]

    @property
    def solved(self) -> bool:
        return self.arrival is not None and not self.contacts

    def __str__(self) -> str:
        end = f"ends {100 * self.distance:.1f} cm from the goal"
        end = end if self.arrival is None else f"arrives after {self.arrival:.1f} s"
        if self.contacts:
            return f"CONTACT between {self.contacts[0]}; {end}"
        if self.gaps.min() < 0 and self.nearest.endswith(ITS_LIMIT):
            return f"{self.nearest.removesuffix(ITS_LIMIT)} was past its limit; {end}"
        if self.gaps.min() < 0:
            return f"{self.nearest} overlap by {-100 * self.gaps.min():.1f} cm; {end}"
        return f"{end}, untouched, with {100 * self.gaps.min():.1f} cm to spare"


def assess(situation: Situation, motion: Motion) -> Outcome:
    times, poses = np.array(motion.times) - motion.times[0], np.array(motion.poses)
    distances = situation.distance(poses)
    entered = times[distances > situation.settings.reach.tolerance].max(initial=0.0)
    gaps, pairs = clearance(situation.world, poses, FAR)
    pair = pairs[gaps.argmin()]
    return Outcome(
        arrival=float(entered) if times[-1] - entered >= HOLD else None,
        distance=float(distances[-1]),
        gaps=gaps,
        nearest=describe_pair(pair, situation.obstacles) if pair >= 0 else "",
        contacts=tuple(sorted(motion.contacts)),
    )
