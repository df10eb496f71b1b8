"""Decides, in real time, whether the arm may move, and on what errand. All of ``apg_adapter`` that is not ROS."""

from concurrent.futures import BrokenExecutor
from dataclasses import replace

import numpy as np

from apg_ros.arm.feedback import jumped
from apg_ros.arm.model import response_of
from apg_ros.arm.obstacle import Obstacle
from apg_ros.arm.response import VELOCITY, Q
from apg_ros.arm.robot import TICK
from apg_ros.arm.world import ArmLimits
from apg_ros.errors import ArmError, InputError
from apg_ros.files.policy import Goal, Policy
from apg_ros.learning.fit import Fit
from apg_ros.reach.adapter import Adapter
from apg_ros.reach.advisor import Advisor
from apg_ros.reach.controller import Controller
from apg_ros.reach.errand import JITTER, Errand
from apg_ros.reach.refuge import RefugePilot, for_escape
from apg_ros.reach.repertoire import Repertoire
from apg_ros.reach.situation import Situation
from apg_ros.reach.way_back import Planner, WayBack
from apg_ros.settings import Settings

STALE, LOST = 0.12, 2.0  # s: joint states this old hold the arm, and any input missing this long latches
REPEAT = 1.5  # s: the same goal again this soon is a publisher repeating itself, not a new request
SEASONED = 100  # ticks of motion after which a model is as good as it gets
NO_STATES = "no fresh joint states for joint_1 to joint_6"


class Supervisor:
    """Takes inputs as they come and gives a command each tick. Times are in s on a steady clock."""

    def __init__(
        self, policy: Policy, settings: Settings, adapter: Adapter, fit: Fit, planner: Planner = lambda *_: None
    ) -> None:
        self.policy, self.settings, self.fit, self._planner = policy, settings, fit, planner
        self.controller, self.advisor, self.repertoire = (
            Controller(response_of(fit)),
            Advisor(policy),
            Repertoire(adapter),
        )
        self.status, self.reason = "waiting", "starting"
        self.situation: Situation | None = None  # None while there is no goal
        self._errand: Errand | WayBack = self._new_errand()
        self._enabled, self._fault, self._arm_fault = False, "", ""
        self._goal: np.ndarray | None = None
        self._accepted: np.ndarray | None = None  # the last goal taken up; a reset does not make its repeats news
        self._repeating = self._cut_off = False  # whether its publisher repeats it, and did so until an outage
        self.orders = 0  # counts whatever ends a goal: a newer one, a reset, or a change of enabling
        self._goal_heard = self._goal_began = self._sensed = self._surrounded = self._informed = self.ticked = -np.inf
        self._position, self._velocity, self._unsensed = np.zeros(6), np.zeros(6), NO_STATES
        self._obstacles: tuple[Obstacle, ...] = ()
        # For each input but the joint states, why it cannot be relied on; empty while it can.
        self.troubles = {"obstacles": "no obstacles have been given"}
        self._orientation: np.ndarray | None = None
        self._limits: ArmLimits | None = None
        self._trail: list[np.ndarray] = []  # the poses of the present reach
        self._rounds = 0  # of practice, still to do

    def enable(self, enabled: bool) -> None:
        if enabled != self._enabled:
            self._enabled, self._rounds, self._accepted = enabled, 0, None
            self._begin(None)

    def reset(self, adapter: Adapter) -> None:
        """Stop, drop the goal, and go back to ``adapter``. A fault stays."""
        self.repertoire.adapter, self._rounds, fault = adapter, 0, self._fault
        self._begin(None)
        self._fault = fault

    def aim(self, goal: np.ndarray, now: float, orientation: np.ndarray | None = None) -> None:
        """Take in a goal, m in ``base_link``, and its orientation as w, x, y, z if it has one."""
        if not np.isfinite(goal).all():
            self.refuse_goal(f"the goal {goal.tolist()} is not three finite numbers")
            return
        repeated = self._accepted is not None and bool(np.linalg.norm(goal - self._accepted) < JITTER)
        if orientation is not None and self.situation:
            repeated = repeated and abs(orientation @ self.situation.goal.orientation) > 0.9999
        self._repeating = repeated and (now - self._goal_heard < REPEAT or self._cut_off)
        self._goal_heard, self._cut_off = now, False
        if self._enabled and not (self._repeating or (repeated and self.controller.pilot)):
            self._goal_began, self._rounds = now, self._rounds if self._goal is None else 0
            self._accepted, self._orientation = goal, orientation
            self._begin(goal)

    def refuse_goal(self, reason: str) -> None:
        """A goal that cannot be understood still ends the one before it."""
        self._accepted = None
        self._begin(None)
        self.fail(reason)

    def practise(self) -> None:
        """Once at the present goal, or else at the next, go back and reach for it again, a few times."""
        if not self._enabled or self._fault:
            raise InputError(f"cannot practise: {self.reason}")
        self._rounds = self.settings.reach.practice_rounds

    def sense(self, position: np.ndarray, velocity: np.ndarray, now: float) -> None:
        """Take in a joint state."""
        set_off = self._trail and not (self._errand.arrived or self._fault)  # else the arm may be put anywhere
        if set_off and jumped(self._position, self._velocity, position, now - self._sensed):
            self.fail("the joint states jumped; check that only one node publishes them, in radians")
        self._position, self._velocity, self._sensed = position, velocity, now
        self._unsensed = NO_STATES

    def refuse_state(self, reason: str) -> None:
        """Take in why a joint state could not be used, to be told if no better one comes."""
        self._unsensed = f"{NO_STATES}: {reason}"

    def surround(self, obstacles: tuple[Obstacle, ...], now: float) -> None:
        """Take in all the obstacles as they were at ``now``."""
        self._obstacles, self._surrounded = obstacles, now
        self._update_situation()

    def tune(self, settings: Settings) -> None:
        if settings.cost != self.settings.cost:
            self.repertoire.outdate()
        self.settings = settings
        self._update_situation()

    def limit(self, limits: ArmLimits) -> None:
        """Take in the limits that the arm itself reports."""
        self._limits = limits
        self._update_situation()

    def remodel(self, fit: Fit) -> None:
        """Take in a model if it predicts this arm better, or well enough and has not only just begun again."""
        tracker, response = self.controller.tracker, response_of(fit)
        misfit = tracker.misfit(response)
        if (misfit < 1 and fit.samples > min(self.fit.samples, SEASONED)) or misfit < tracker.misfit(tracker.response):
            self.fit = fit
            tracker.use(response)

    def arm_fault(self, reason: str) -> None:
        """Take in the arm's own word on what is wrong with it: empty once nothing is."""
        self._arm_fault = reason

    def fail(self, reason: str) -> None:
        """Stop until there is a new goal or a new enabling."""
        self._fault, self._rounds = reason, 0
        self._errand.halt()
        self.advisor.forget()

    def tick(self, now: float) -> np.ndarray:
        """The command to send now, rad/s."""
        if now - self.ticked > 2 * TICK:
            self.controller.tracker.interrupt()
        self.ticked = now
        if hindrance := self._hindrance(now):
            return self.hold(hindrance)
        try:
            return self._drive(now)
        except BrokenExecutor:
            self.advisor.restart()
            self.fail("the learner's process died, and has been started again")
        except (InputError, ArmError) as error:
            self.fail(str(error))
        return self.hold(self._hindrance(now))

    def hold(self, reason: str) -> np.ndarray:
        """Zeros, in place of a tick in which the arm may not be driven."""
        self._errand.halt()
        self.controller.tracker.interrupt()  # nothing is measured in this tick, and the model must not be blamed for it
        self.status, self.reason = "fault" if self._fault else "waiting", reason
        return self.controller.rest()

    def _hindrance(self, now: float) -> str:
        """Why the arm may not be driven at all; empty if it may."""
        missing = self._unsensed if now - self._sensed > STALE else next(filter(None, self.troubles.values()), "")
        under_way = self._goal is not None and not self._fault and (self._rounds or not self._errand.arrived)
        if self._arm_fault:
            self.fail(self._arm_fault)
        elif under_way and self._informed > -np.inf and now - max(self._informed, self._goal_began) > LOST:
            self.fail(f"for over {LOST:g} s: {missing or 'the control loop did not run'}")
            self._cut_off = self._repeating and self._informed - self._goal_heard < REPEAT
        if not missing:
            self._informed = self._sensed
        if self._fault:
            return f"{self._fault}; send a new goal, or enable again, to go on"
        if not self._enabled:
            return "not enabled; set the parameter 'enabled'"
        return missing or ("no goal" if self._goal is None else "")

    def _drive(self, now: float) -> np.ndarray:
        controller, situation = self.controller, self.situation
        assert situation is not None
        if situation.world.obstacle_speed:
            situation = replace(situation, elapsed=now - self._surrounded)
        state = controller.tracker.state.copy()
        state[0, Q], state[0, VELOCITY] = self._position, self._velocity
        self._errand.steer(situation, state, now)
        driving = controller.pilot is not None
        guarded = for_escape(situation, self._position) if isinstance(controller.pilot, RefugePilot) else situation
        command = controller.tick(guarded, self._position, self._velocity, now - self._sensed)
        if driving:
            self._trail.append(self._position)
            if controller.pilot is None:
                self._errand.ended(situation)
        if self._errand.arrived and isinstance(self._errand, WayBack):
            self._errand, self._trail = self._new_errand(dither=True), []
            self._rounds -= 1
        elif self._errand.arrived and self._rounds:
            self._errand = WayBack(controller, self._trail, self._planner, now)
        self.status, self.reason = self._errand.progress()
        return command

    def _new_errand(self, dither: bool = False) -> Errand:
        return Errand(self.controller, self.advisor, self.repertoire, dither)

    def _begin(self, goal: np.ndarray | None) -> None:
        self._errand.halt()
        self.advisor.forget()
        self.orders += 1
        self._goal, self._fault, self._errand, self._trail = goal, "", self._new_errand(), []
        self._update_situation()

    def _update_situation(self) -> None:
        self.situation = None
        if self._goal is not None:
            usual = np.array(self.settings.reach.goal_orientation)
            goal = Goal(self._goal, usual if self._orientation is None else self._orientation)
            self.situation = Situation(self.policy, goal, self._obstacles, self.settings, self._limits)
