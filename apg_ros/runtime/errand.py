"""One goal, seen through in real time: look ahead, learn if need be, drive, and look again when things change."""

from concurrent.futures import Future
from dataclasses import replace
from typing import Any

import numpy as np

from apg_ros.adaptation.detours import Choice, Detours, carry_on, choose, reconsider, why_no_help
from apg_ros.adaptation.library import DetourLibrary
from apg_ros.adaptation.trainer import Training
from apg_ros.arm.obstacle import alike
from apg_ros.arm.robot import TICK
from apg_ros.dynamics.response import VELOCITY, Q
from apg_ros.reach.forecast import REVIEW_EVERY
from apg_ros.reach.outcome import describe_overlap, describe_stop
from apg_ros.reach.situation import Situation
from apg_ros.reach.task_bounds import broken_bound, has_bounds
from apg_ros.runtime.advisor import Advisor
from apg_ros.runtime.controller import Controller
from apg_ros.runtime.evasion import Evasion, find_evasion, threatened

JITTER = 0.005  # m that a goal or an obstacle may move without a fresh look at the way
ATTEMPTS = 4  # to learn a way, or to get unstuck, before the goal counts as blocked
GLANCE, TRAINING = 0.2, 2.0  # s that a forecast, and a first lesson, are given before a change prompts another
UNANSWERED = 5.0  # s after which a forecast is overdue, at full pace: a slower reach takes longer to forecast
LEARNING = "learning a way"


class Errand:
    def __init__(self, controller: Controller, advisor: Advisor, library: DetourLibrary, dither: bool = False) -> None:
        self._controller, self._advisor, self._library, self._dither = controller, advisor, library, dither
        self.arrived, self._blocked, self._attempts = False, "", 0
        self._answer: Future[Any] | None = None
        self._offered: Detours = ()
        self._asked, self._learning, self._until_still = -np.inf, False, False
        self._aside = False  # the arm is making way, rather than heading for the goal
        self._overdue, self._allowance = False, TRAINING
        self._retuned = False  # since the arm set off, parameters have changed and nothing else has
        self._spoilt = ""  # why the goal, though reached, does not count; no fresh look can undo that
        self._doubt = ""  # set if the policy would miss the goal even with nothing in its way
        self._failure = "no way through was found"  # how the last attempt ended
        self._driven: list[np.ndarray] = []  # joint positions and velocities, if an added task bounds them
        self._considered: Situation | None = None  # what the advisor was last asked about
        self._compared: Situation | None = None  # the latest that was found to be no different

    def progress(self) -> tuple[str, str]:
        """The status, and the reason for it."""
        if self.arrived:
            return "arrived", f"at the goal, though {self._doubt}" if self._doubt else "at the goal"
        if self._spoilt:
            return "blocked", self._spoilt
        if self._aside:
            return "moving", "stepping aside from an oncoming obstacle"
        if nominal := self._controller.nominal:
            return "moving", "the policy alone" if nominal.actor is None else "the adapted policy"
        if self._overdue:
            return "waiting", "the learner's process is not answering"
        if self._blocked:
            return "blocked", self._blocked
        return "waiting", LEARNING if self._learning else "looking ahead"

    def halt(self) -> None:
        """Stop the arm, and drop the forecast in hand. A lesson goes on, since it begins where the arm stops."""
        self._controller.stop()
        self._retuned = False
        if not self._learning:
            self._advisor.forget()
            self._answer, self._considered, self._aside = None, None, False

    def steer(self, situation: Situation, state: np.ndarray, now: float) -> None:
        """Before each tick: act on the advisor's answer if there is one, and ask again if there is cause to."""
        if self._controller.nominal and has_bounds(situation):
            self._driven.append(state[0, [Q, VELOCITY]])
        if self._answer and self._answer.done():
            answer, self._answer = self._answer.result(), None
            if isinstance(answer, Training):
                self._learned(answer, situation)
            elif isinstance(answer, Evasion):
                self._aside = True
                self._controller.engage(answer)
            else:
                self._chosen(answer, situation, state, now)
        looking = self._answer is not None and not self._learning
        self._overdue = looking and now - self._asked > UNANSWERED / situation.pace
        if self.arrived or self._spoilt or looking:
            return
        if self._controller.nominal is None and _in_the_way(situation, state):
            self._asked, self._learning = now, False
            self.halt()
            self._answer = self._advisor.submit(find_evasion, situation, state[0, Q], state[0, VELOCITY])
        elif not self._due(situation, now):
            return
        elif self._learning:
            # The attempt in hand is kept, and the next lesson gets longer, so a restless scene cannot undo them all.
            self._advisor.forget()
            self._allowance *= 2 if self._considered else 1
            self._considered = None
        else:
            self._look(situation, state, now)

    def ended(self, situation: Situation) -> None:
        """The controller has stopped by itself: it has arrived, or is stuck."""
        aside = self._aside
        self.halt()
        if aside:
            return
        self._attempts += 1
        pose = self._controller.monitor.state[0, Q].copy()
        if self._controller.arrived:
            self._finish(situation, pose)
            return
        self._failure = f"the arm has stopped making progress, {describe_stop(situation, pose)}"
        if not situation.settings.may_learn and self._library.adapter and situation.settings.reach.authority:
            self._failure += f"; {why_no_help(self._library.adapter, situation)}"
        if self._attempts >= ATTEMPTS or not situation.settings.may_learn:
            self._blocked, self._considered = self._failure, situation

    def _finish(self, situation: Situation, pose: np.ndarray) -> None:
        """The tool is at the goal. That is an arrival only if all else that was asked for was done too."""
        broken = broken_bound(situation, *np.swapaxes(self._driven, 0, 1)) if self._driven else ""
        if mishap := describe_overlap(situation, pose) or broken:
            self._spoilt = f"the tool is at the goal, but {mishap}"
        else:
            self.arrived = True

    def _due(self, situation: Situation, now: float) -> bool:
        """Whether it is time for a fresh look at the way."""
        if self._until_still and self._controller.still:
            self._until_still, self._considered = False, None
        if self._considered is None:
            return True
        if now - self._asked < (self._allowance if self._learning else GLANCE):
            return False
        if self._changed(situation):
            self._attempts = 0
            return True
        # The arm strays from a detour's forecast.
        nominal = self._controller.nominal
        return nominal is not None and nominal.actor is not None and now - self._asked > 3 * GLANCE

    def _look(self, situation: Situation, state: np.ndarray, now: float) -> None:
        changed = self._changed(situation)
        if changed and self._considered:
            self._retuned = _same_obstacles(self._considered, situation)
        self._asked, self._considered = now, situation
        nominal, response = self._controller.nominal, self._controller.monitor.response
        serving = self._offered = self._library.serving(situation)
        if nominal is None or self._aside:
            self._retuned = False
            self._answer = self._advisor.choose(choose, situation, response, serving, state)
            return
        # While it still works, the detour in use is kept: changing for a hair's gain would only make the arm waver.
        in_use = next((detour for detour in serving if detour.actor is nominal.actor), None)
        if self._retuned and (in_use or nominal.actor is None):
            self._answer = self._advisor.choose(carry_on, situation, response, serving, state, in_use)
            return
        if in_use:  # a wide berth, once asked for, is not given up halfway
            reach, berth = situation.settings.reach, situation.settings.cost.margin / 2
            reach = replace(reach, policy_clearance=max(reach.policy_clearance, berth))
            situation = replace(situation, settings=replace(situation.settings, reach=reach))
        # A detour finishes sooner than the policy would from halfway, but only the policy turns the tool as it is told.
        see_through = not (changed or situation.minds_orientation)
        self._answer = self._advisor.choose(reconsider, situation, response, serving, state, in_use, see_through)

    def _changed(self, situation: Situation) -> bool:
        before = self._considered
        if before is None or situation is before or situation is self._compared:
            return False
        same = before.settings == situation.settings and before.reported_limits == situation.reported_limits
        if same and _same_obstacles(before, situation):
            self._compared = situation
            return False
        return True

    def _chosen(self, choice: Choice, situation: Situation, state: np.ndarray, now: float) -> None:
        self._library.choice, arrives, trouble = choice, choice.arrives, choice.screening.refusal
        self._doubt = choice.screening.doubt or self._doubt
        if not situation.settings.may_learn:
            trouble = trouble or choice.miss
        settings, arrival = situation.settings, len(choice.path) * REVIEW_EVERY * TICK
        if arrives and settings.reach.authority and threatened(situation, choice.path[-1], arrival):
            arrives, trouble = False, "an obstacle is heading for the goal"  # and an arm that has arrived stays put
        if self._aside:
            if not arrives:
                return
            self._aside = False
            self._controller.stop()
        if arrives or not (trouble or settings.may_learn or _in_the_way(situation, state)):
            self._blocked, self._until_still = "", False
            self._controller.drive(choice.actor(self._offered), self._dither)
            return
        self._controller.stop()
        if self._until_still:
            return
        if trouble or self._attempts >= ATTEMPTS:
            self._blocked = trouble or self._failure
        else:
            serving, response = self._library.serving(situation), self._controller.monitor.response
            self._asked, self._learning = now, True
            self._answer = self._advisor.train(situation, response, serving, state)

    def _learned(self, training: Training, situation: Situation) -> None:
        self._library.add(training, situation)
        self._learning = False
        if self._considered or not training.trouble:  # one that was cut short proves nothing
            self._blocked = training.trouble
            self._failure = training.trouble or self._failure
        self._attempts += 1
        if not training.trouble:
            # The lesson began where the arm comes to rest. It may well do from here too; if not, it will from there.
            self._considered, self._until_still = None, not self._controller.still


def _same_obstacles(before: Situation, now: Situation) -> bool:
    return not now.world.obstacle_speed and alike(before.obstacles, now.obstacles, JITTER)


def _in_the_way(situation: Situation, state: np.ndarray) -> bool:
    """Whether the arm, if it braked now, should then step aside."""
    reach, pose, velocity = situation.settings.reach, state[0, Q], state[0, VELOCITY]
    rest = pose + velocity * situation.braking_time(velocity) / 2
    return reach.step_aside and reach.authority > 0 and threatened(situation, rest)
