"""What has been learned around one policy: a network for each way to each goal."""

from dataclasses import dataclass

import numpy as np

from apg_ros.learning.network import Network
from apg_ros.reach.situation import Situation

SAME_GOAL = 0.03  # m


@dataclass(frozen=True, eq=False)
class Detour:
    """A network around the policy, learned for one goal. Together they are the paper's μ(x, θ)."""

    goal: np.ndarray  # (3,) m
    actor: Network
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
        return self.distance_to(situation) < SAME_GOAL


Detours = tuple[Detour, ...]  # with none, the black box drives alone


def why_no_help(detours: Detours, situation: Situation) -> str:
    """Why stored ``detours`` did not get the arm to this goal."""
    if not detours:
        return "the adapter is empty: it holds no learned way to any goal"
    nearest = min(detours, key=lambda detour: detour.distance_to(situation))
    distance = nearest.distance_to(situation)
    learned = f"was learned for the goal {nearest.goal.round(3).tolist()}, {100 * distance:.1f} cm from this one"
    if not nearest.serves(situation):
        return f"the adapter's nearest way {learned}, and serves only goals within {100 * SAME_GOAL:g} cm"
    if distance > 0.001:
        return f"the adapter's nearest way {learned}, and does not carry over"
    if not any(detour.serves(situation) and detour.suits(situation) for detour in detours):
        return "the adapter's ways to this goal were learned with other added tasks"
    return (
        "none of the adapter's ways to this goal works from this start, among these obstacles and with these settings"
    )
