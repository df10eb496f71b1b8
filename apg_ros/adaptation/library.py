"""The detours that a running loop has learned, and which of them may be used."""

from apg_ros.adaptation.detours import Detour, Detours
from apg_ros.reach.situation import Situation

MOST_FOR_A_GOAL = 16  # detours; each one is forecast before a reach, so the oldest make way


class DetourLibrary:
    def __init__(self, detours: Detours) -> None:
        self.detours = detours
        self._outdated: set[Detour] = set()

    def outdate(self) -> None:
        """The costs have changed. Each detour is learned afresh when next needed, and kept until then."""
        self._outdated = set(self.detours)

    def serving(self, situation: Situation) -> Detours:
        if not situation.settings.reach.authority:
            return ()
        outdated = self._outdated if situation.settings.may_learn else set()
        return tuple(detour for detour in self.detours if detour.serves(situation) and detour not in outdated)

    def add(self, learned: Detours, situation: Situation) -> None:
        if learned:
            others = tuple(detour for detour in self.detours if not detour.serves(situation))
            self.detours = others + (self.serving(situation) + learned)[-MOST_FOR_A_GOAL:]
