"""What has been learned around one policy: an actor for each way to each goal."""

from dataclasses import dataclass

import numpy as np

from apg_ros.reach.joint_path import JointPath
from apg_ros.reach.nominal import Actor, Offset
from apg_ros.reach.situation import Situation

SAME_GOAL = 0.03  # m
SAME_END = 0.015  # m of the task's residual, at the end of a path


@dataclass(frozen=True, eq=False)
class Detour:
    """A way to one goal. With a network as its actor, it and the policy are the paper's μ(x, θ)."""

    goal: np.ndarray  # (3,) m
    actor: Actor
    duration: float  # s that it took in its tests, brought to the arm's full pace
    tasks: str = ""  # the signature of the added tasks that it was learned with

    def distance_to(self, situation: Situation) -> float:
        """From the goal that it was learned for to this one, m."""
        return float(np.linalg.norm(self.goal - situation.task.position))

    def suits(self, situation: Situation) -> bool:
        """Whether it was learned with these added tasks."""
        return self.tasks == situation.settings.task.signature

    def serves(self, situation: Situation) -> bool:
        """Whether it was learned for this goal."""
        if self.distance_to(situation) >= SAME_GOAL:
            return False
        if isinstance(self.actor, Offset) or situation.task.endless:
            return isinstance(self.actor, Offset) and situation.task.endless
        if isinstance(self.actor, JointPath):
            return bool(situation.distance(self.actor.poses[-1:])[0] < max(SAME_END, situation.tolerance))
        return not situation.task.exact or (situation.minds_orientation and not situation.task.straight)


Detours = tuple[Detour, ...]  # with none, the black box drives alone


def why_no_help(detours: Detours, situation: Situation) -> str:
    """Why stored ``detours`` did not get the arm to this goal."""
    if not detours:
        return "the adapter is empty: it holds no learned way to any goal"
    nearest = min(detours, key=lambda detour: detour.distance_to(situation))
    distance = nearest.distance_to(situation)
    learned = f"was learned for the goal {nearest.goal.round(3).tolist()}, {100 * distance:.1f} cm from this one"
    if distance < SAME_GOAL and not any(detour.serves(situation) for detour in detours):
        return "the adapter's ways to this place end in another pose"
    if distance >= SAME_GOAL:
        return f"the adapter's nearest way {learned}, and serves only goals within {100 * SAME_GOAL:g} cm"
    if distance > 0.001:
        return f"the adapter's nearest way {learned}, and does not carry over"
    if not any(detour.serves(situation) and detour.suits(situation) for detour in detours):
        return "the adapter's ways to this goal were learned with other added tasks"
    return (
        "none of the adapter's ways to this goal works from this start, among these obstacles and with these settings"
    )
