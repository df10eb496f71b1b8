"""What a running adapter has learned, and how its latest learning and forecast went."""

from dataclasses import dataclass, field

from apg_ros.adaptation.detours import Choice, Detour, Detours
from apg_ros.adaptation.trainer import Training
from apg_ros.reach.situation import Situation

MOST_FOR_A_GOAL = 16  # detours; each one is forecast before a reach, so the oldest make way


@dataclass
class DetourLibrary:
    adapter: Detours
    training: Training = field(default_factory=Training)
    choice: Choice | None = None
    _outdated: set[Detour] = field(default_factory=set)

    def outdate(self) -> None:
        """The costs have changed. Each detour is learned afresh when next needed, and kept until then."""
        self._outdated = set(self.adapter)

    def serving(self, situation: Situation) -> Detours:
        if not situation.settings.reach.authority:
            return ()
        outdated = self._outdated if situation.settings.may_learn else set()
        return tuple(detour for detour in self.adapter if detour.serves(situation) and detour not in outdated)

    def add(self, training: Training, situation: Situation) -> None:
        if training.curve:
            self.training = training
        if training.detours and not training.trouble:
            others = tuple(detour for detour in self.adapter if not detour.serves(situation))
            self.adapter = others + (self.serving(situation) + training.detours)[-MOST_FOR_A_GOAL:]
