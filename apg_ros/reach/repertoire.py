"""What a running adapter has learned, and how its latest learning and forecast went."""

from dataclasses import dataclass, field

from apg_ros.reach.adapter import Adapter, Choice, Detour
from apg_ros.reach.coach import Lesson
from apg_ros.reach.situation import Situation

MOST_FOR_A_GOAL = 16  # detours; each one is forecast before a reach, so the oldest make way


@dataclass
class Repertoire:
    adapter: Adapter
    lesson: Lesson = field(default_factory=Lesson)
    choice: Choice | None = None
    _outdated: set[Detour] = field(default_factory=set)

    def outdate(self) -> None:
        """The costs have changed. Each detour is learned afresh when next needed, and kept until then."""
        self._outdated = set(self.adapter)

    def serving(self, situation: Situation) -> Adapter:
        if not situation.settings.reach.authority:
            return ()
        outdated = self._outdated if situation.settings.may_learn else set()
        return tuple(detour for detour in self.adapter if detour.serves(situation) and detour not in outdated)

    def add(self, lesson: Lesson, situation: Situation) -> None:
        if lesson.curve:
            self.lesson = lesson
        if lesson.detours and not lesson.trouble:
            others = tuple(detour for detour in self.adapter if not detour.serves(situation))
            self.adapter = others + (self.serving(situation) + lesson.detours)[-MOST_FOR_A_GOAL:]
