"""One goal, seen through in real time: look ahead, learn if need be, drive, and look again when things change."""

from concurrent.futures import Future
from typing import Any

import numpy as np

from apg_ros.arm.obstacle import alike
from apg_ros.reach.adapter import Adapter, Choice
from apg_ros.reach.advisor import Advisor
from apg_ros.reach.coach import Lesson, goal_trouble
from apg_ros.reach.controller import Controller
from apg_ros.reach.repertoire import Repertoire
from apg_ros.reach.situation import Situation

JITTER = 0.005  # m that a goal or an obstacle may move without a fresh look at the way
ATTEMPTS = 4  # to learn a way, or to get unstuck, before the goal counts as blocked
GLANCE, LESSON = 0.2, 1.5  # s that a forecast, and a lesson, are given before a change prompts another


class Errand:
    def __init__(self, controller: Controller, advisor: Advisor, repertoire: Repertoire, dither: bool = False) -> None:
        self._controller, self._advisor, self._repertoire, self._dither = controller, advisor, repertoire, dither
        self.arrived, self._blocked, self._attempts = False, "", 0
        self._answer: Future[Any] | None = None
        self._offered: Adapter = ()
        self._asked, self._learning, self._until_still = -np.inf, False, False
        self._considered: Situation | None = None  # what the advisor was last asked about
        self._compared: Situation | None = None  # the latest that was found to be no different

    def progress(self) -> tuple[str, str]:
        """The status, and the reason for it."""
        if self.arrived:
            return "arrived", "at the goal"
        if pilot := self._controller.pilot:
            return "moving", "the policy alone" if pilot.actor is None else "the adapted policy"
        if self._blocked:
            return "blocked", self._blocked
        return "waiting", "learning a way" if self._learning else "looking ahead"

    def halt(self) -> None:
        """Stop the arm, and drop whatever was being worked out."""
        self._controller.stop()
        self._advisor.forget()
        self._answer, self._considered, self._learning = None, None, False

    def steer(self, situation: Situation, state: np.ndarray, now: float) -> None:
        """Before each tick: act on the advisor's answer if there is one, and ask again if there is cause to."""
        if self._answer and self._answer.done():
            answer, self._answer = self._answer.result(), None
            if isinstance(answer, Lesson):
                self._learned(answer, situation)
            else:
                self._chosen(answer, situation, state)
        if self.arrived or (self._answer and not self._learning):
            return
        if self._until_still and self._controller.still:
            self._until_still, self._considered = False, None
        if self._considered:
            if now - self._asked < (LESSON if self._learning else GLANCE) or not self._changed(situation):
                return
            self._attempts = 0
        self._asked, self._considered, self._learning = now, situation, False
        pilot = self._controller.pilot
        serving = self._offered = self._repertoire.serving(situation)
        # While it still works, the detour in use is kept: changing for a hair's gain would only make the arm waver.
        in_use = next((detour for detour in serving if pilot and detour.actor is pilot.actor), None)
        self._answer = self._advisor.choose(situation, self._controller.tracker.response, serving, state, in_use)

    def ended(self, situation: Situation) -> None:
        """The controller has stopped by itself: it has arrived, or is stuck."""
        self.halt()
        self.arrived = self._controller.arrived
        self._attempts += 1
        if not self.arrived and (self._attempts >= ATTEMPTS or not situation.settings.may_learn):
            self._blocked, self._considered = "the arm has stopped making progress", situation

    def _changed(self, situation: Situation) -> bool:
        before = self._considered
        if before is None or situation is before or situation is self._compared:
            return False
        same = before.settings == situation.settings and before.reported_limits == situation.reported_limits
        if same and not situation.world.obstacle_speed and alike(before.obstacles, situation.obstacles, JITTER):
            self._compared = situation
            return False
        return True

    def _chosen(self, choice: Choice, situation: Situation, state: np.ndarray) -> None:
        self._repertoire.choice, trouble = choice, goal_trouble(situation)
        if choice.arrives or not (trouble or situation.settings.may_learn):
            self._blocked, self._until_still = "", False
            self._controller.drive(choice.actor(self._offered), self._dither)
            return
        self._controller.stop()
        if self._until_still:
            return
        if trouble or self._attempts >= ATTEMPTS:
            self._blocked = trouble or "no way through was found"
        else:
            serving, self._learning = self._repertoire.serving(situation), True
            self._answer = self._advisor.teach(situation, self._controller.tracker.response, serving, state)

    def _learned(self, lesson: Lesson, situation: Situation) -> None:
        self._repertoire.add(lesson, situation)
        self._learning, self._blocked = False, lesson.trouble
        self._attempts += 1
        if not lesson.trouble:
            # The lesson began where the arm comes to rest. It may well do from here too; if not, it will from there.
            self._considered, self._until_still = None, not self._controller.still
