"""The detours that a running loop has learned, and which of them may be used."""

from apg_ros.adaptation.detours import Detour, Detours
from apg_ros.reach.situation import Situation

MOST_FOR_A_GOAL = 16  # detours; each one is forecast before a reach, so the oldest make way


class DetourLibrary:
    def __init__(self, detours: Detours) -> None:
        self.detours = detours
        self._outdated: set[Detour] = set()
        self._first_ways: set[Detour] = set()
        self.unimproved: set[Detour] = set()  # those of them for which nothing better has been looked for

    def outdate(self) -> None:
        """The costs have changed. Each detour is learned afresh when next needed, and kept until then."""
        self._outdated = set(self.detours)

    def serving(self, situation: Situation) -> Detours:
        if not situation.settings.reach.authority:
            return ()
        outdated = self._outdated if situation.settings.may_learn else set()
        return tuple(detour for detour in self.detours if detour.serves(situation) and detour not in outdated)

    def add_first_way(self, detour: Detour, situation: Situation) -> None:
        self.add((detour,), situation)
        self._first_ways.add(detour)
        self.unimproved.add(detour)

    def add(self, learned: Detours, situation: Situation) -> None:
        """If that makes too many for the goal, first ways make way before any that took more learning."""
        if not learned:
            return
        known = self.serving(situation)
        excess = max(len(known) + len(learned) - MOST_FOR_A_GOAL, 0)
        dropped = sorted(known, key=lambda detour: detour not in self._first_ways)[:excess]
        others = tuple(detour for detour in self.detours if not detour.serves(situation))
        self.detours = others + (*(each for each in known if each not in dropped), *learned)[-MOST_FOR_A_GOAL:]
        self._first_ways.intersection_update(self.detours)
        self.unimproved.intersection_update(self.detours)
