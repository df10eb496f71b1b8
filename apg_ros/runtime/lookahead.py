"""The loop's one open question to the model, be it a forecast or a training, and what has changed since it was put."""

from collections.abc import Callable
from concurrent.futures import Future
from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from apg_ros.adaptation.choice import Choice, carry_on, reconsider
from apg_ros.adaptation.detours import Detours
from apg_ros.adaptation.first_way import improve, set_off, swap_if_better
from apg_ros.adaptation.skill import choose_for_skill, train_for_skill
from apg_ros.adaptation.tracking import Bend, find_bend
from apg_ros.adaptation.trainer import Training, train
from apg_ros.arm.packed import alike
from apg_ros.arm.robot import TICK
from apg_ros.dynamics.response import VELOCITY, Q, at_rest, replay
from apg_ros.reach.forecast import REVIEW_EVERY
from apg_ros.reach.joint_path import JointPath
from apg_ros.reach.nominal import NominalController
from apg_ros.reach.refusal import Screening
from apg_ros.reach.situation import Situation
from apg_ros.reach.skill import SkillController
from apg_ros.reach.tracker import Tracker
from apg_ros.runtime.evasion import Evasion, find_evasion
from apg_ros.runtime.executors import Executor, still_wanted

JITTER = 0.005  # m that a goal or an obstacle may move without a fresh forecast
FORECAST_PERIOD = 0.2  # s between two forecasts, at least, in a changing world
DETOUR_PERIOD = 0.6  # s likewise, for a detour in a world that stands still
SKILL_PERIOD = 15.0  # s likewise, for a skill, whose forecast reaches only so far
FRESH = 0.15  # s within which a comparison must be answered, to change what drives a moving arm
STRAYED = 0.1  # rad from where the forecast had a joint by now
FIRST_TRAINING = 2.0  # s that a training is given before a change cuts it short
UNANSWERED = 5.0  # s after which a forecast is overdue, at full pace: a slower reach takes longer to forecast
LONGEST_STOP = 200  # ticks

Answer = Choice | Training | Evasion | Bend
Progress = Callable[[Training], None]


class Lookahead:
    def __init__(self, executor: Executor, seed: int, progress: Progress | None) -> None:
        self.executor = executor
        self._random = np.random.default_rng(seed)
        self._progress = progress
        self.offered: Detours = ()  # what the latest forecast had to choose from
        self.start_afresh()

    def start_afresh(self) -> None:
        """For a new goal."""
        self._patience = FIRST_TRAINING
        self._asked = -np.inf
        self._screened: Situation | None = None  # the latest in which the reach was not refused
        self.forget()

    def forget(self) -> None:
        """Drop the question in hand and all that was found, so that a forecast is due."""
        self.executor.interrupt()
        self._job: Future[Any] | None = None
        self._question: Callable[..., Answer] | None = None  # the function that it runs, or last ran
        self._considered: Situation | None = None  # what the last question was about
        self._compared: Situation | None = None  # the latest that was found to be no different
        self._only_retuned = False  # since the arm set off, parameters have changed and nothing else has

    def settle(self, situation: Situation) -> None:
        """Ask nothing more until ``situation`` changes."""
        self.forget()
        self._considered = situation

    @property
    def pending(self) -> bool:
        return self._job is not None

    @property
    def improving(self) -> bool:
        """Whether the last question was to learn on the way."""
        return self._question is improve

    @property
    def cut_short(self) -> bool:
        """Whether the last training was interrupted. If it found no way, that proves nothing."""
        return self._considered is None

    def overdue(self, situation: Situation, now: float) -> bool:
        return self.pending and now - self._asked > UNANSWERED / situation.pace and not situation.policy.slow

    def answer(self, now: float) -> Answer | None:
        """The answer, once, if it has come. A training that was interrupted before it began found nothing."""
        if self._job is None or not self._job.done():
            return None
        job = self._job
        self._job = None
        answer = job.result() or Training()
        match answer:
            case Choice(place=place) if place and self._question is swap_if_better and now - self._asked > FRESH:
                # It would swap a way that works for one that was tested from where the arm no longer is.
                self.forget()
                return None
            case Choice(screening=Screening(refusal="")) | Training(trouble=""):
                self._screened = self._considered
        return answer

    def outdated(self, situation: Situation, now: float) -> bool:
        """Whether the world or the parameters have changed since the last question, and it is time to ask again."""
        return now - self._asked >= FORECAST_PERIOD and self._changed(situation)

    def due(self, situation: Situation, now: float, detour_path: np.ndarray | None, pose: np.ndarray) -> bool:
        """Whether to forecast though nothing has changed. ``detour_path`` is the forecast of the detour that drives."""
        if self._considered is None:
            return True
        if situation.task.endless:
            return now - self._asked > SKILL_PERIOD
        if detour_path is None or now - self._asked < DETOUR_PERIOD:
            return False
        sample = round((now - self._asked) / (REVIEW_EVERY * TICK))
        strayed = sample >= len(detour_path) or np.abs(pose - detour_path[sample]).max() > STRAYED
        return bool(strayed) or _hands_back(situation)

    def forecast(
        self,
        situation: Situation,
        now: float,
        response: np.ndarray,
        detours: Detours,
        state: np.ndarray,
        driving: NominalController | None,
        skill: SkillController | None,
    ) -> None:
        """Ask for a ``Choice``, for an arm in ``state`` that ``driving`` is taking to the goal, if anything is."""
        changed = self._changed(situation)
        if driving is None:
            self._only_retuned = False
        elif changed and self._considered:
            self._only_retuned = _same_obstacles(self._considered, situation)
        self.offered = detours
        if skill:
            self._ask(situation, now, choose_for_skill, situation, response, detours, state, skill.trial(skill.actor))
            return
        if driving is None:
            if situation is self._screened:
                self._ask(situation, now, reconsider, situation, response, detours, state)
            else:
                self._ask(situation, now, set_off, situation, response, detours, state, *self._random.spawn(1))
            return
        # While it still works, the detour in use is kept: changing for a hair's gain would only make the arm waver.
        in_use = next((detour for detour in detours if detour.actor is driving.actor), None)
        if self._only_retuned and (in_use or driving.actor is None):
            self._ask(situation, now, carry_on, situation, response, detours, state, in_use)
            return
        # A detour finishes sooner than the policy would from halfway.
        see_through = not (changed or _hands_back(situation))
        wary = _with_wide_berth(situation) if in_use else situation
        self._ask(situation, now, reconsider, wary, response, detours, state, in_use, see_through)

    def train(
        self,
        situation: Situation,
        now: float,
        response: np.ndarray,
        known: Detours,
        state: np.ndarray,
        spread: float,
        skill: SkillController | None,
    ) -> None:
        """Ask for a ``Training``, from within ``spread`` rad of where an arm in ``state`` comes to rest."""
        zeros = np.zeros((LONGEST_STOP, *state[:, Q].shape))
        rest = replay(response, situation.world.limits, state, zeros)[0]
        (random,) = self._random.spawn(1)
        go_on = partial(_go_on, self._progress)
        if skill:
            state = at_rest(rest[None])
            self._ask(
                situation, now, train_for_skill, situation, response, known, state, skill.trial(None), random, go_on
            )
            return
        screening = Screening() if situation is self._screened else None
        self._ask(situation, now, train, situation, response, known, rest, spread, random, go_on, screening)

    def improve(
        self, situation: Situation, now: float, response: np.ndarray, state: np.ndarray, first: JointPath
    ) -> None:
        """Ask for a ``Training``, for an arm in ``state`` that has just set off on ``first``."""
        (random,) = self._random.spawn(1)
        tested_in = self._considered
        self._ask(situation, now, improve, situation, response, state, first, random, partial(_go_on, self._progress))
        self._considered = tested_in  # this is no test of the way, so a change since the last one still calls for one

    def compare(
        self, situation: Situation, now: float, response: np.ndarray, detours: Detours, state: np.ndarray
    ) -> None:
        """Ask for a ``Choice`` among ``detours``, of which the first is driving."""
        self.offered = detours
        self._ask(situation, now, swap_if_better, situation, response, detours, state, detours[0])

    def interrupt_if_outdated(self, situation: Situation, now: float) -> bool:
        """End a training whose world has changed. The next gets longer, so a restless scene cannot undo them all."""
        if now - self._asked < self._patience or not self._changed(situation):
            return False
        self.executor.interrupt()  # it still answers, with the attempts that it has finished
        self._patience *= 2
        self._considered = None
        return True

    def bend(self, situation: Situation, now: float, response: np.ndarray, state: np.ndarray, tracker: Tracker) -> None:
        """Ask for a ``Bend``, if one is due."""
        if not self.pending and now - self._asked >= FORECAST_PERIOD:
            (random,) = self._random.spawn(1)
            self._ask(situation, now, find_bend, situation, response, state, deepcopy(tracker), now, random)

    def evade(self, situation: Situation, now: float, state: np.ndarray) -> None:
        """Ask for an ``Evasion``."""
        self._ask(situation, now, find_evasion, situation, state[0, Q], state[0, VELOCITY])
        self._considered = None

    def _ask(self, situation: Situation, now: float, job: Callable[..., Answer], *arguments: Any) -> None:
        self._asked = now
        self._considered = situation
        self._question = job
        self._job = self.executor.submit(job, *arguments)

    def _changed(self, situation: Situation) -> bool:
        before = self._considered
        if before is None or situation is before or situation is self._compared:
            return False
        same = before.settings == situation.settings and before.reported_limits == situation.reported_limits
        same = same and before.grip == situation.grip and before.task.same_as(situation.task, JITTER)
        if same and _same_obstacles(before, situation):
            self._compared = situation
            return False
        return True


def _hands_back(situation: Situation) -> bool:
    """On the way to a point, only the policy turns the tool as it is told, so it takes over once its path is clear."""
    return situation.minds_orientation and not situation.task.exact


def _same_obstacles(before: Situation, now: Situation) -> bool:
    return not now.world.obstacle_speed and alike(before.obstacles, now.obstacles, JITTER)


def _with_wide_berth(situation: Situation) -> Situation:
    """A wide berth, once asked for, is not given up halfway by handing back to the policy."""
    settings = situation.settings
    clearance = max(settings.reach.policy_clearance, settings.cost.margin / 2)
    return replace(situation, settings=replace(settings, reach=replace(settings.reach, policy_clearance=clearance)))


def _go_on(progress: Progress | None, training: Training) -> bool:
    if progress:
        progress(training)
    return still_wanted()
