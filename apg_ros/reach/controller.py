"""The control tick: a joint state comes in, and a guarded command goes out."""

from collections import deque
from dataclasses import replace

import numpy as np

from apg_ros.arm.guard import PASSED
from apg_ros.arm.kinematics import JOINTS, tool_position
from apg_ros.arm.response import VELOCITY, Q, anticipate
from apg_ros.arm.tracker import Tracker
from apg_ros.arm.world import build_world
from apg_ros.errors import ArmError
from apg_ros.learning.network import Network
from apg_ros.reach.forecast import REVIEW_EVERY, SETTLING, STALLED, TURNING
from apg_ros.reach.pilot import Pilot
from apg_ros.reach.situation import Situation

LINGERING = 20  # reviews at the goal that may be spent on the last millimetres
STALLING = 15  # reviews with no joint moving by more than STALL
STALL = 0.01  # rad
DITHER = 0.008  # rad/s, added in practice so that the model sees more than one smooth motion
UNDERSHOOT = 0.8  # share of a lowered limit that the tool is steered towards, so that it gets under it
WARY_SPEED = 0.4  # rad/s at most while the model is wrong: a detour that is steered by it would overshoot


class Controller:
    """Drives one arm, a reach at a time. Whenever it has no pilot, it sends zeros."""

    def __init__(self, response: np.ndarray) -> None:
        self.tracker = Tracker(response, build_world().limits)
        self.pilot: Pilot | None = None
        self.arrived = self.stuck = False
        self.verdict = PASSED  # the guard's, on the last command
        self._looks: deque[np.ndarray] = deque(maxlen=STALLING)
        self._dither, self._random = 0.0, np.random.default_rng(0)
        self._ticks, self._settled, self._distance = 0, 0, np.inf
        self._tool_speed = 0.0  # m/s: the limit that the guard last held the tool to

    def drive(self, actor: Network | None, dither: bool = False) -> None:
        """Head for the goal with this network around the policy, or with the policy alone."""
        if self.pilot is None or actor is not self.pilot.actor:  # else keep the policy's memory
            self.engage(Pilot(actor))
        self._dither = DITHER * dither

    def engage(self, pilot: Pilot) -> None:
        if self.pilot is None:
            self._looks.clear()
            self._settled, self.arrived, self.stuck = 0, False, False
        self.pilot, self._dither = pilot, 0.0

    def stop(self) -> None:
        self.pilot, self.verdict = None, PASSED

    def tick(self, situation: Situation, position: np.ndarray, velocity: np.ndarray, age: float = 0.0) -> np.ndarray:
        """The command, rad/s, for a joint state that is ``age`` s old.

        Raises ``InputError`` if the policy fails and ``ArmError`` if the arm does not obey; stop, and call ``rest``.
        """
        tracker = self.tracker
        tracker.limits = situation.world.limits
        tracker.measure(position, velocity, age)
        if self.pilot is None:
            return self.rest()
        ahead = anticipate(tracker.response, situation.world.limits, tracker.state)
        wish = self.pilot.wish(situation, tracker.response, tracker.state, ahead)
        if self._dither:
            wish = wish + self._random.uniform(-self._dither, self._dither, JOINTS)
        command = self.guarded(situation, wish[0])
        self._ticks += 1
        if self._ticks % REVIEW_EVERY == 0:
            self._looks.append(tracker.state[0, Q].copy())
            self._review(situation, ahead, self.pilot.settled(situation, ahead))
        tracker.send(command)
        return command

    def guarded(self, situation: Situation, wish: np.ndarray) -> np.ndarray:
        """The safe command nearest to ``wish``, in the state last measured."""
        tracker = self.tracker
        if tracker.refuted:
            wish = wish * (WARY_SPEED / np.abs(wish).max(initial=WARY_SPEED))
        if situation.world.tool_speed < self._tool_speed:
            situation, wish = self._slowing_down(situation, wish)
        self._tool_speed = situation.world.tool_speed
        commands, verdicts = situation.guard(tracker.response, tracker.feasible.bounds, tracker.state, wish[None])
        self.verdict = int(verdicts[0])
        return commands[0]

    def _slowing_down(self, situation: Situation, wish: np.ndarray) -> tuple[Situation, np.ndarray]:
        """A tool that is over a limit just lowered is steered down to it, under the old one. The guard would brake."""
        state, settings = self.tracker.state, situation.settings
        jacobian = tool_position(situation.world, state[:, Q].copy())[1][0]
        if np.linalg.norm(jacobian @ state[0, VELOCITY]) <= situation.world.tool_speed:
            return situation, wish
        wanted = UNDERSHOOT * situation.world.tool_speed / self.tracker.feasible.bounds.top_gain
        wish = wish * wanted / max(float(np.linalg.norm(jacobian @ wish)), wanted)
        settings = replace(settings, guard=replace(settings.guard, tool_speed=self._tool_speed))
        return replace(situation, settings=settings), wish

    def rest(self) -> np.ndarray:
        """Zeros, for a tick in which the arm must not be driven."""
        zeros = np.zeros(JOINTS)
        self.tracker.send(zeros)
        return zeros

    @property
    def still(self) -> bool:
        """Whether the arm has stopped, and has no command on its way."""
        state = self.tracker.state[0]
        return bool(np.abs(state[VELOCITY]).max() < 0.02 and np.abs(state[VELOCITY + 1 :]).max() < 1e-3)

    def _review(self, situation: Situation, ahead: np.ndarray, settled: bool) -> None:
        self._settled = self._settled + 1 if settled else 0
        if self._settled and self.pilot:
            distance, alone = situation.distance(ahead[:, :JOINTS])[0], self.pilot.actor is None
            closing, self._distance = distance > 0.002 and self._distance - distance > 0.0002, distance
            turning = alone and situation.minds_orientation and np.abs(ahead[0, JOINTS:]).max() > STALLED
            self.arrived = self._settled >= (TURNING if turning else LINGERING if closing else SETTLING)
        if joint := self.tracker.obedience.deaf_joint():
            raise ArmError(
                f"{joint} is not following its commands; "
                "check that a velocity controller is active and listens to them, and that nothing holds the arm"
            )
        if len(self._looks) == STALLING and not self._settled:
            self.stuck = bool(np.ptp(self._looks, axis=0).max() < STALL)
        if self.arrived or self.stuck:
            self.stop()
