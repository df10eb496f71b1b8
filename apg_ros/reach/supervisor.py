"""Decides, in real time, whether the arm may move and with what. All of ``apg_adapter`` that is not ROS."""

from concurrent.futures import BrokenExecutor, Future
from typing import Any

import numpy as np

from apg_ros.arm.model import response_of
from apg_ros.arm.obstacle import Obstacle, alike
from apg_ros.arm.robot import TICK, gen3_lite
from apg_ros.errors import ArmError, InputError
from apg_ros.files.policy import Goal, Policy
from apg_ros.learning.fit import Fit
from apg_ros.reach.adapter import Adapter, Choice, Detour
from apg_ros.reach.advisor import Advisor
from apg_ros.reach.coach import Lesson, goal_trouble
from apg_ros.reach.controller import Controller
from apg_ros.reach.situation import Situation
from apg_ros.settings import Settings

STALE, LOST = 0.12, 2.0  # s without joint states: hold the arm, and latch
REPEAT = 1.5  # s: the same goal again this soon is a publisher repeating itself, not a new request
JITTER = 0.005  # m that a goal or an obstacle may move without a fresh look at the way
JUMP = 0.15  # rad beyond what the speed limit allows between two joint states
ATTEMPTS = 4  # to learn a way, or to get unstuck, before the goal counts as blocked


class Supervisor:
    """Takes inputs as they come and gives a command each tick. Times are in s on a steady clock."""

    def __init__(self, policy: Policy, settings: Settings, adapter: Adapter, fit: Fit) -> None:
        self.policy, self.settings, self.adapter, self.fit = policy, settings, adapter, fit
        self.controller, self.advisor = Controller(response_of(fit)), Advisor(policy)
        self.status, self.reason = "waiting", "starting"
        self.situation: Situation | None = None  # of the reach in hand
        self.choice: Choice | None = None  # the latest forecast
        self.lesson = Lesson()  # the latest learning
        self._enabled, self._fault, self._blocked, self._arrived = False, "", "", False
        self._goal: np.ndarray | None = None
        self._goal_heard = self._goal_began = self._sensed = self._ticked = -np.inf
        self._position, self._velocity = np.zeros(6), np.zeros(6)
        self._obstacles: tuple[Obstacle, ...] = ()
        self._obstacle_trouble = "no word on obstacles yet; an empty array will do"
        self._considered: Situation | None = None  # what the advisor was last asked about
        self._compared: Situation | None = None  # and the latest that was found to be no different
        self._answer: Future[Any] | None = None
        self._learning, self._attempts = False, 0
        self._outdated: set[Detour] = set()  # learned under other costs

    def enable(self, enabled: bool) -> None:
        if enabled != self._enabled:
            self._enabled, self._goal = enabled, None
            self._begin()

    def reset(self, adapter: Adapter) -> None:
        """Stop, drop the goal, and go back to ``adapter``."""
        self.adapter, self._goal = adapter, None
        self._begin()

    def aim(self, goal: np.ndarray, now: float) -> None:
        """Take in a goal, m in ``base_link``."""
        if not np.isfinite(goal).all():
            self.refuse_goal(f"the goal {goal.tolist()} is not three finite numbers")
            return
        repeated = self._goal is not None and np.linalg.norm(goal - self._goal) < JITTER
        recent, self._goal_heard = now - self._goal_heard < REPEAT, now
        if self._enabled and not (repeated and (recent or self.controller.pilot)):
            self._goal, self._goal_began = goal, now
            self._begin()

    def refuse_goal(self, reason: str) -> None:
        """A goal that cannot be understood still ends the one before it."""
        self._goal, self.situation = None, None
        self.fail(reason)

    def sense(self, position: np.ndarray, velocity: np.ndarray, now: float) -> None:
        """Take in a joint state."""
        possible = JUMP + 1.5 * gen3_lite().speed_limit * (now - self._sensed)
        if self.controller.pilot and (np.abs(position - self._position) > possible).any():
            self.fail("the joint states jumped; check that only one node publishes them, in radians")
        self._position, self._velocity, self._sensed = position, velocity, now

    def surround(self, obstacles: tuple[Obstacle, ...], trouble: str = "") -> None:
        """Take in all the obstacles, and what is wrong with them if they cannot be relied on."""
        self._obstacles, self._obstacle_trouble = obstacles, trouble
        self._update_situation()

    def tune(self, settings: Settings) -> None:
        if settings.cost != self.settings.cost:
            self._outdated = set(self.adapter)
        self.settings = settings
        self._update_situation()

    def remodel(self, fit: Fit) -> None:
        self.fit = fit
        self.controller.tracker.use(response_of(fit))

    def fail(self, reason: str) -> None:
        """Stop until there is a new goal or a new enabling."""
        self._fault = reason
        self._halt()

    def tick(self, now: float) -> np.ndarray:
        """The command to send now, rad/s."""
        controller, age = self.controller, now - self._sensed
        if now - self._ticked > 2 * TICK or age > STALE:
            controller.tracker.interrupt()
        self._ticked = now
        if hindrance := self._hindrance(now):
            return self.hold(hindrance)
        assert self.situation is not None
        try:
            self._consult(self.situation)
            driving = controller.pilot is not None
            command = controller.tick(self.situation, self._position, self._velocity, age)
        except BrokenExecutor:
            self.advisor.restart()
            self.fail("the learner's process died, and has been started again")
        except (InputError, ArmError) as error:
            self.fail(str(error))
        else:
            if driving and controller.pilot is None:
                self._end_of_motion()
            self.status, self.reason = self._progress()
            return command
        return self.hold(self._hindrance(now))

    def hold(self, reason: str) -> np.ndarray:
        """Zeros, in place of a tick in which the arm may not be driven."""
        self._halt()
        self.status, self.reason = "fault" if self._fault else "waiting", reason
        return self.controller.rest()

    def _hindrance(self, now: float) -> str:
        """Why the arm may not be driven at all; empty if it may."""
        under_way = self._goal is not None and not self._arrived and self._sensed > -np.inf
        if under_way and not self._fault and now - max(self._sensed, self._goal_began) > LOST:
            self.fail(f"no joint states for over {LOST:g} s")
        if self._fault:
            return f"{self._fault}; send a new goal, or enable again, to go on"
        if not self._enabled:
            return "not enabled; set the parameter 'enabled'"
        if now - self._sensed > STALE:
            return "no fresh joint states for joint_1 to joint_6"
        return self._obstacle_trouble or ("no goal" if self._goal is None else "")

    def _progress(self) -> tuple[str, str]:
        if self._arrived:
            return "arrived", "at the goal"
        if self._blocked:
            return "blocked", self._blocked
        if self.controller.pilot:
            return "moving", "the policy alone" if self.controller.pilot.actor is None else "the adapted policy"
        return "waiting", "learning a way" if self._learning else "looking ahead"

    def _begin(self) -> None:
        self._halt()
        self._fault, self._blocked, self._arrived, self._attempts = "", "", False, 0
        self._update_situation()

    def _halt(self) -> None:
        self.controller.stop()
        self.advisor.forget()
        self._answer, self._considered, self._learning = None, None, False

    def _update_situation(self) -> None:
        self.situation = None
        if self._goal is not None:
            goal = Goal(self._goal, np.array(self.settings.reach.goal_orientation))
            self.situation = Situation(self.policy, goal, self._obstacles, self.settings)

    def _end_of_motion(self) -> None:
        self._halt()
        self._arrived = self.controller.arrived
        self._attempts += 1
        if not self._arrived and (self._attempts >= ATTEMPTS or not self.settings.learner.learn):
            self._blocked, self._considered = "the arm has stopped making progress", self.situation

    def _consult(self, situation: Situation) -> None:
        """Act on the advisor's answer if there is one, and ask again if there is cause to."""
        if self._answer and self._answer.done():
            answer, self._answer = self._answer.result(), None
            if isinstance(answer, Lesson):
                self._learned(answer)
            else:
                self._chosen(answer, situation)
        before = self._considered
        if self._arrived or (self._answer and not self._learning) or (before and situation in (before, self._compared)):
            return
        if before and before.settings == situation.settings and alike(before.obstacles, situation.obstacles, JITTER):
            self._compared = situation
            return
        if before:
            self._attempts = 0
        elif self._attempts and not self.controller.still:
            return  # what was learned begins where the arm comes to rest
        self._blocked, self._considered, self._learning = "", situation, False
        self._answer = self.advisor.choose(situation, *self._knowledge())

    def _knowledge(self) -> tuple[np.ndarray, Adapter, np.ndarray]:
        tracker, outdated = self.controller.tracker, self._outdated if self.settings.learner.learn else set()
        state = tracker.state.copy()
        state[0, :2] = self._position, self._velocity
        return tracker.response, tuple(detour for detour in self.adapter if detour not in outdated), state

    def _chosen(self, choice: Choice, situation: Situation) -> None:
        self.choice, trouble = choice, goal_trouble(situation)
        if choice.arrives or not (trouble or self.settings.learner.learn):
            self.controller.drive(choice.actor)
            return
        self.controller.stop()
        if trouble or self._attempts >= ATTEMPTS:
            self._blocked = trouble or "no way through was found"
        else:
            self._answer, self._learning = self.advisor.teach(situation, *self._knowledge()), True

    def _learned(self, lesson: Lesson) -> None:
        self._learning, self._blocked = False, lesson.trouble
        self._attempts += 1
        if lesson.curve:
            self.lesson = lesson
        if not lesson.trouble:
            assert self.situation is not None
            replaced = {detour for detour in self._outdated if detour.serves(self.situation)}
            self.adapter = tuple(detour for detour in self.adapter if detour not in replaced) + lesson.detours
            self._considered = None
