"""A motion as a report tells it: at each moment, where the objects were, and what was nearest to what."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from apg_ros.arm.kinematics import tool_pose, tool_position
from apg_ros.arm.obstacle import Obstacle
from apg_ros.files.motion import Motion
from apg_ros.reach.assessment import IN_THE_WAY, Assessment, assess
from apg_ros.reach.situation import Situation
from apg_ros.runtime.payload import EMPTY, LOOSENED
from apg_ros.viewer.nearest import Gap, Surroundings, nearest_point

MOST_SAMPLES = 1000
GRASP_RADIUS = 0.04  # m from tool_frame within which a thing can be between the fingers
HANDLING = "the gripper and what it handles"  # which are meant to touch


@dataclass(frozen=True, eq=False)
class Timeline:
    """Each sequence has an entry for each sample. A long motion is thinned out, but keeps its narrowest moment."""

    name: str
    motion: Motion
    outcome: Assessment
    times: np.ndarray  # s from its start
    poses: np.ndarray  # rad
    closures: np.ndarray
    tools: np.ndarray  # m in base_link
    surroundings: list[Surroundings]
    gaps: list[Gap]

    @property
    def narrowest(self) -> int:
        """The sample with the least gap, of those that were not meant."""
        return int(np.argmin([np.inf if gap.between == HANDLING else gap.width for gap in self.gaps]))

    @property
    def first_contact(self) -> int | None:
        touching = (sample for sample, gap in enumerate(self.gaps) if gap.width <= 0 and gap.between != HANDLING)
        return next(touching, self.narrowest if self.outcome.contacts else None)

    @property
    def trouble_spot(self) -> np.ndarray:
        """The place of the first contact or, with none, of what is in the way at the end; m in ``base_link``."""
        contact = self.first_contact
        sample = -1 if contact is None else contact
        ends = self.surroundings[sample].ends(self.poses[sample])
        return self.tools[sample] if ends is None or self.gaps[sample].width > IN_THE_WAY else ends[1]


def timeline_of(name: str, situation: Situation, motion: Motion) -> Timeline:
    outcome = assess(situation, motion)
    count = len(motion.times)
    ticks = np.unique([*range(0, count, count // MOST_SAMPLES + 1), outcome.gaps.argmin(), count - 1])
    poses = np.array(motion.poses)[ticks]
    closures = np.array(motion.closures)[ticks]
    surroundings = list(_surroundings(situation, poses, closures))
    gaps = [around.gap(pose) for around, pose in zip(surroundings, poses, strict=True)]
    if motion.gaps and not outcome.contacts:
        for sample in np.flatnonzero(closures > LOOSENED):
            if gaps[sample].width < situation.settings.guard.margin:
                gaps[sample] = Gap(max(gaps[sample].width, 0.0), HANDLING)
    times = np.array(motion.times)[ticks] - motion.times[0]
    tools = tool_position(situation.world, poses)[0]
    return Timeline(name, motion, outcome, times, poses, closures, tools, surroundings, gaps)


def _surroundings(situation: Situation, poses: np.ndarray, closures: np.ndarray) -> Iterator[Surroundings]:
    """A motion does not record its objects. One is held from when the fingers stop short, until they open."""
    obstacles = list(situation.obstacles)
    held: int | None = None
    gripped_at = 0.0
    drawn: tuple[tuple[Obstacle, ...], float] | None = None
    changes = np.diff(closures, prepend=closures[0], append=closures[-1])
    for sample, (pose, closure) in enumerate(zip(poses, closures, strict=True)):
        stopped_short = changes[sample] > 0 >= changes[sample + 1] and closure < EMPTY
        if held is None and stopped_short and (held := _between_fingers(situation, obstacles, pose)) is not None:
            obstacles[held] = obstacles[held].carried(*tool_pose(situation.world, pose))
            gripped_at = closure
        elif held is not None and closure < gripped_at - LOOSENED:
            obstacles[held] = obstacles[held].released(*tool_pose(situation.world, pose))
            held = None
        now = tuple(obstacles), np.floor(10 * closure) / 10
        if now != drawn:
            drawn = now
            surroundings = Surroundings(situation.robot, now[0], situation.settings.cell, now[1])
        yield surroundings


def _between_fingers(situation: Situation, obstacles: list[Obstacle], pose: np.ndarray) -> int | None:
    tool, _ = tool_pose(situation.world, pose)
    distances = [float(np.linalg.norm(nearest_point(each, tool) - tool)) for each in obstacles]
    return int(np.argmin(distances)) if min(distances, default=np.inf) < GRASP_RADIUS else None
