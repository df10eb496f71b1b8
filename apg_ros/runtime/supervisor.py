"""Decides, in real time, whether the arm may move, and on what errand. All of ``apg_adapter`` that is not ROS."""

from concurrent.futures import BrokenExecutor
from dataclasses import replace

import numpy as np

from apg_ros.adaptation.detours import Detours
from apg_ros.adaptation.library import DetourLibrary
from apg_ros.arm.obstacle import Obstacle
from apg_ros.arm.robot import TICK
from apg_ros.arm.world import ArmLimits
from apg_ros.dynamics.model import response_of
from apg_ros.dynamics.response import VELOCITY, Q
from apg_ros.errors import ArmError, InputError
from apg_ros.learning.fit import Fit
from apg_ros.policy.policy import Goal, Policy
from apg_ros.reach.situation import Situation
from apg_ros.runtime.advisor import Advisor
from apg_ros.runtime.controller import Controller
from apg_ros.runtime.errand import LEARNING, Errand
from apg_ros.runtime.evasion import Evasion, for_escape
from apg_ros.runtime.request import LONGEST_WAIT, Expiry, GoalStream, same_goal
from apg_ros.runtime.way_back import Planner, WayBack
from apg_ros.safety.feedback import jumped
from apg_ros.settings import Settings

STALE, LOST = 0.12, 2.0  # s: joint states this old hold the arm, and any input missing this long latches
REAL_TOOL_SPEED = 0.245  # m/s: at 0.25 a real arm holds itself back, and would not move as the guard has foreseen
SEASONED = 100  # ticks of motion after which a model is as good as it gets
NO_STATES = "no fresh joint states for joint_1 to joint_6"
NO_GOAL = "no goal"
REPEATED = f"{NO_GOAL}: the cancelled one is still being repeated; pause its publisher, or send another"


class Supervisor:
    """Takes inputs as they come and gives a command each tick. Times are in s on a steady clock."""

    def __init__(
        self, policy: Policy, settings: Settings, adapter: Detours, fit: Fit, planner: Planner = lambda *_: None
    ) -> None:
        self.policy, self.settings, self.fit, self._planner = policy, settings, fit, planner
        self.controller, self.advisor, self.library = (
            Controller(response_of(fit)),
            Advisor(policy),
            DetourLibrary(adapter),
        )
        self.status, self.reason = "waiting", "starting"
        self.situation: Situation | None = None  # None while there is no goal
        self._errand: Errand | WayBack = self._new_errand()
        self._enabled, self._fault, self._arm_fault = False, "", ""
        self._goal: Goal | None = None
        self._stream, self._expiry = GoalStream(), Expiry()
        self._idle = "waiting", NO_GOAL  # the status and its reason, while there is no goal
        self._wanted = settings  # as the user set them; ``settings`` are those in force
        self.orders = 0  # counts whatever ends a goal: a newer one, a cancellation, or a change of enabling
        self._goal_began = self._sensed = self._surrounded = self._informed = self.ticked = -np.inf
        self._position, self._velocity, self._unsensed = np.zeros(6), np.zeros(6), NO_STATES
        self._obstacles: tuple[Obstacle, ...] = ()
        # For each input but the joint states, why it cannot be relied on; empty while it can.
        self.troubles = {"obstacles": "no obstacles have been given"}
        self._limits: ArmLimits | None = None
        self._reaction = 0.0  # s, by the arm's own account
        self._trail: list[np.ndarray] = []  # the poses of the present reach
        self._rounds = 0  # of practice, still to do
        self._practice_asked = -np.inf

    def enable(self, enabled: bool) -> None:
        """Any change drops the goal, and enabling clears a fault."""
        if enabled != self._enabled:
            self._enabled = enabled
            self._fault = "" if enabled else self._fault
            self._stream = GoalStream()
            self.cancel()

    def cancel(self) -> None:
        """Stop, and drop the goal. A fault stays, and so does all that was learned."""
        self._rounds = 0
        self._begin(None)

    def reset(self, adapter: Detours) -> None:
        """Cancel, and go back to ``adapter``."""
        self.library.adapter = adapter
        self.cancel()

    def clear_fault(self) -> bool:
        """Returns whether there was one. The goal goes with it, so the arm waits for another."""
        if self._arm_fault:
            raise ArmError(f"the arm's own fault must be cleared first: {self._arm_fault}")
        if not self._fault:
            return False
        self._fault = ""
        self._stream = GoalStream()
        self.cancel()
        return True

    def aim(self, position: np.ndarray, now: float, orientation: np.ndarray | None = None) -> None:
        """Take in a goal, m in ``base_link``, and the orientation, w, x, y, z, that the tool must end in, if any."""
        if not np.isfinite(position).all():
            self.refuse_goal(f"the goal {position.tolist()} is not three finite numbers")
            return
        if not self._enabled or self._fault:
            return
        usual = np.array(self.settings.reach.goal_orientation)
        goal = Goal(position, usual) if orientation is None else Goal(position, orientation, orientation_binds=True)
        under_way = self._under_way
        streamed = self._stream.continues(goal, now, under_way)
        self._expiry.renew(now)
        if self._goal is None:
            if streamed:
                self._idle = "waiting", REPEATED
                return
            if now - self._practice_asked > LONGEST_WAIT:
                self._rounds = 0
        elif same_goal(goal, self._goal) and (streamed or (under_way and self.status != "blocked")):
            return
        else:
            self._rounds = 0
        if not under_way:  # else a stream of goals would hide a long loss of input
            self._goal_began = now
        self._begin(goal)

    def refuse_goal(self, reason: str) -> None:
        """A goal that cannot be understood still ends the one before it."""
        self._begin(None)
        self.fail(reason)

    def practise(self) -> None:
        """Once at the present goal, or else at one that soon comes, go back and reach for it again, a few times."""
        if not self._enabled or self._fault:
            raise InputError(f"cannot practise: {self.reason}")
        self._rounds = self.settings.reach.practice_rounds
        self._practice_asked = self.ticked
        self._expiry.renew(self.ticked)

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
        """Limits hold from the next tick. Costs and tasks wait until the arm stops: they would void its detour."""
        self._wanted = settings
        guard = replace(settings.guard, reaction=max(settings.guard.reaction, self._reaction))
        if self._limits:
            guard = replace(guard, tool_speed=min(guard.tool_speed, REAL_TOOL_SPEED))
        if self.controller.nominal:
            settings = replace(settings, cost=self.settings.cost, task=self.settings.task)
        if settings.cost != self.settings.cost:
            self.library.outdate()
        self.settings = replace(settings, guard=guard)
        self._update_situation()

    def limit(self, limits: ArmLimits) -> None:
        """Take in the limits that a real arm reports."""
        self._limits = limits
        self.tune(self._wanted)

    def allow_for(self, reaction: float) -> None:
        """Take in how long a command can stay in force on this arm, s."""
        self._reaction = reaction
        self.tune(self._wanted)

    def remodel(self, fit: Fit) -> None:
        """Take in a model if it predicts this arm better, or well enough and has not only just begun again."""
        monitor, response = self.controller.monitor, response_of(fit)
        misfit = monitor.misfit(response)
        if (misfit < 1 and fit.samples > min(self.fit.samples, SEASONED)) or misfit < monitor.misfit(monitor.response):
            self.fit = fit
            monitor.use(response)

    def arm_fault(self, reason: str) -> None:
        """Take in the arm's own word on what is wrong with it: empty once nothing is."""
        self._arm_fault = reason

    def fail(self, reason: str) -> None:
        """Stop until ``clear_fault``, or a new enabling."""
        self._fault, self._rounds = reason, 0
        self._errand.halt()
        self.advisor.forget()

    def tick(self, now: float) -> np.ndarray:
        """The command to send now, rad/s."""
        if now - self.ticked > 2 * TICK:
            self.controller.monitor.interrupt()
        self.ticked = now
        if not self.controller.nominal and (self._wanted.cost, self._wanted.task) != (
            self.settings.cost,
            self.settings.task,
        ):
            self.tune(self._wanted)
        # A long lesson may finish, so that the goal can be sent again, but the arm does not then set off.
        if (
            self._under_way
            and not self._errand_is_learning
            and (why := self._expiry.overdue(now, self.status == "blocked"))
        ):
            self._give_up(why)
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
        self.controller.monitor.interrupt()  # nothing is measured in this tick, and the model must not be blamed for it
        self.status = "fault" if self._fault else self._idle[0]
        self.reason = reason
        return self.controller.rest()

    @property
    def _under_way(self) -> bool:
        """Whether the arm has somewhere to go, though it may be standing."""
        return self._goal is not None and not self._fault and bool(self._rounds or not self._errand.arrived)

    @property
    def _errand_is_learning(self) -> bool:
        return self._errand.progress()[1] == LEARNING

    def _give_up(self, why: str) -> None:
        reason = f"the goal was dropped, with the arm {why} ({self.reason}); send it again to go on"
        self.cancel()
        self._stream = GoalStream()
        self._idle = "blocked", reason

    def _hindrance(self, now: float) -> str:
        """Why the arm may not be driven at all; empty if it may."""
        missing = self._unsensed if now - self._sensed > STALE else next(filter(None, self.troubles.values()), "")
        if self._arm_fault:
            self.fail(self._arm_fault)
        elif self._under_way and self._informed > -np.inf and now - max(self._informed, self._goal_began) > LOST:
            self.fail(f"for over {LOST:g} s: {missing or 'the control loop did not run'}")
        if not missing:
            self._informed = self._sensed
        if self._fault:
            return f"{self._fault}; to go on, call apg_adapter/clear_fault and send a goal"
        if not self._enabled:
            return "not enabled; set the parameter 'enabled'"
        status, reason = self._idle
        return reason if status == "blocked" else missing or (reason if self._goal is None else "")

    def _drive(self, now: float) -> np.ndarray:
        controller, situation = self.controller, self.situation
        assert situation is not None
        if situation.world.obstacle_speed:
            situation = replace(situation, elapsed=now - self._surrounded)
        state = controller.monitor.state.copy()
        state[0, Q], state[0, VELOCITY] = self._position, self._velocity
        self._errand.steer(situation, state, now)
        driving = controller.nominal is not None
        guarded = for_escape(situation, self._position) if isinstance(controller.nominal, Evasion) else situation
        command = controller.tick(guarded, self._position, self._velocity, now - self._sensed)
        if driving:
            self._expiry.renew(now)
            self._trail.append(self._position)
            if controller.nominal is None:
                self._errand.ended(situation)
        if self._errand.arrived and isinstance(self._errand, WayBack):
            self._errand, self._trail = self._new_errand(dither=True), []
            self._rounds -= 1
        elif self._errand.arrived and self._rounds:
            self._errand = WayBack(controller, self._trail, self._planner, now)
        self.status, self.reason = self._errand.progress()
        return command

    def _new_errand(self, dither: bool = False) -> Errand:
        return Errand(self.controller, self.advisor, self.library, dither)

    def _begin(self, goal: Goal | None) -> None:
        self._errand.halt()
        self.advisor.forget()
        self.orders += 1
        self._goal, self._errand, self._trail = goal, self._new_errand(), []
        self._idle = "waiting", NO_GOAL
        self._update_situation()

    def _update_situation(self) -> None:
        self.situation = None
        if goal := self._goal:
            if not goal.orientation_binds:
                goal = Goal(goal.position, np.array(self.settings.reach.goal_orientation))
            self.situation = Situation(self.policy, goal, self._obstacles, self.settings, self._limits)
