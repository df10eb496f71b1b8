"""The control tick: a joint state comes in, and a guarded command goes out."""

from dataclasses import replace

import numpy as np

from apg_ros.arm.kinematics import SPEED, tool_position
from apg_ros.arm.robot import Robot
from apg_ros.dynamics.response import SENT, VELOCITY, Q, command_windows
from apg_ros.errors import ArmError
from apg_ros.policy.policy import Policy
from apg_ros.reach.arrival import ArmProgress
from apg_ros.reach.forecast import REVIEW_EVERY
from apg_ros.reach.joint_path import JointPath
from apg_ros.reach.nominal import Actor, NominalController
from apg_ros.reach.policy_run import Remote
from apg_ros.reach.situation import BRISK_TOOL, Situation
from apg_ros.reach.skill import SkillController
from apg_ros.safety.guard import PASSED
from apg_ros.safety.monitor import ModelMonitor

DITHER = 0.008  # rad/s, added in practice so that the model sees more than one smooth motion
UNDERSHOOT = 0.8  # share of a lowered limit that the tool is steered towards, so that it gets under it
WARY_SPEED = 0.4  # rad/s at most while the model is wrong: a detour that is steered by it would overshoot


class Controller:
    """Drives one arm, a reach at a time. Whenever it has no nominal controller, it sends zeros."""

    def __init__(self, robot: Robot, response: np.ndarray, remote: Remote | None = None) -> None:
        self._remote = remote
        self.monitor = ModelMonitor(robot, response)
        self.nominal: NominalController | None = None
        self.verdict = PASSED  # the guard's, on the last command
        self._progress = ArmProgress()
        self._dither = 0.0
        self._random = np.random.default_rng(0)
        self._ticks = 0
        self._tool_speed = 0.0  # m/s: the limit that the guard last held the tool to

    def drive(self, actor: Actor | None, dither: bool = False) -> None:
        """Head for the goal with this detour around the policy, or with the policy alone."""
        if self.nominal is None or actor is not self.nominal.actor:  # else keep the policy's memory
            self.engage(NominalController(actor))
        self._dither = DITHER if dither else 0.0

    def engage(self, nominal: NominalController) -> None:
        if self.nominal is None:
            self._progress = ArmProgress()
        self.nominal = nominal
        nominal.run.imagined = False
        nominal.run.remote = self._remote
        self._dither = 0.0

    def wanted_closure(self, policy: Policy) -> float | None:
        """What the policy last asked of the gripper, if it is running and has a say in that."""
        action = self.nominal.run.action if self.nominal else None
        return None if action is None else policy.closure(action[0])

    def stop(self) -> None:
        if isinstance(self.nominal, SkillController):
            self.nominal.halt()
        self.nominal = None
        self.verdict = PASSED

    def tick(self, situation: Situation, position: np.ndarray, velocity: np.ndarray, age: float = 0.0) -> np.ndarray:
        """The command, rad/s, for a joint state that is ``age`` s old.

        Raises ``InputError`` if the policy fails and ``ArmError`` if the arm does not obey; stop, and call ``rest``.
        """
        monitor = self.monitor
        monitor.limits = situation.world.limits
        monitor.measure(position, velocity, age)
        if self.nominal is None:
            return self.rest()
        response, ahead = monitor.look_ahead()
        desired = self.nominal.command(situation, response, monitor.state, ahead)
        if self._dither:
            desired = desired + self._random.uniform(-self._dither, self._dither, len(position))
        command = self.guarded(situation, desired[0])
        self._ticks += 1
        if self._ticks % REVIEW_EVERY == 0:
            self._review(situation, self.nominal, ahead)
        if self.nominal is None:  # so the command that ends a reach is zeros, and may be the last ever sent
            return self.rest()
        monitor.send(command)
        return command

    def guarded(self, situation: Situation, desired: np.ndarray) -> np.ndarray:
        """The safe command whose effect is nearest to ``desired``, in the state last measured."""
        monitor = self.monitor
        losses = monitor.losses
        limits = situation.world.limits
        windows = command_windows(monitor.response, limits, monitor.state)
        speed = self._fastest_command(situation, desired, windows[0])
        bounds = monitor.feasible.bounds_at(speed, float(limits[SPEED].min()))
        if monitor.refuted:
            desired = desired * (WARY_SPEED / np.abs(desired).max(initial=WARY_SPEED))
        if self.nominal and isinstance(self.nominal.actor, JointPath):
            # The guard would slow only the joints that are too fast, and the arm would leave its path.
            fastest = limits[SPEED] / max(bounds.top_gain, 1.0)
            fastest = losses.effect_of(fastest) if losses else fastest
            desired = desired / (np.abs(desired) / np.maximum(fastest, 1e-3)).max(initial=1.0)
        if situation.world.tool_speed < self._tool_speed:
            situation, desired = self._slowing_down(situation, desired)
        self._tool_speed = situation.world.tool_speed
        if losses:
            desired = losses.command_for(desired)
            windows = losses.command_for(windows)
        commands, verdicts = situation.guard(monitor.response, bounds, monitor.actual, desired[None], windows=windows)
        self.verdict = int(verdicts[0])
        return commands[0]

    def _fastest_command(self, situation: Situation, desired: np.ndarray, window: np.ndarray) -> float:
        """The most that any joint is asked for, in this tick or by a command that may be in flight, rad/s."""
        world = situation.world
        if world.tool_speed < BRISK_TOOL:
            jacobian = tool_position(world, self.monitor.state[:, Q].copy())[1][0]
            desired = desired * world.tool_speed / max(float(np.linalg.norm(jacobian @ desired)), world.tool_speed)
        asked = np.minimum(np.abs(desired.clip(*window)), world.limits[SPEED])
        return float(max(np.abs(self.monitor.state[0, SENT:]).max(), asked.max()))

    def _slowing_down(self, situation: Situation, desired: np.ndarray) -> tuple[Situation, np.ndarray]:
        """A tool that is over a limit just lowered is steered down to it, under the old one. The guard would brake."""
        state = self.monitor.state
        settings = situation.settings
        jacobian = tool_position(situation.world, state[:, Q].copy())[1][0]
        if np.linalg.norm(jacobian @ state[0, VELOCITY]) <= situation.world.tool_speed:
            return situation, desired
        wanted = UNDERSHOOT * situation.world.tool_speed / self.monitor.feasible.bounds.top_gain
        desired = desired * wanted / max(float(np.linalg.norm(jacobian @ desired)), wanted)
        settings = replace(settings, guard=replace(settings.guard, tool_speed=self._tool_speed))
        return replace(situation, settings=settings), desired

    def rest(self) -> np.ndarray:
        """Zeros, for a tick in which the arm must not be driven."""
        zeros = np.zeros(len(self.monitor.response))
        self.monitor.send(zeros)
        return zeros

    @property
    def arrived(self) -> bool:
        """Whether the last reach got where it was going."""
        return self._progress.arrived

    @property
    def still(self) -> bool:
        """Whether the arm has stopped, and has no command on its way."""
        state = self.monitor.state[0]
        return bool(np.abs(state[VELOCITY]).max() < 0.02 and np.abs(state[VELOCITY + 1 :]).max() < 1e-3)

    def _review(self, situation: Situation, nominal: NominalController, ahead: np.ndarray) -> None:
        settled = nominal.settled(situation, ahead)
        self._progress.review(situation, nominal.actor, self.monitor.state[0, Q], ahead, settled)
        if joint := self.monitor.following.stuck_joint():
            raise ArmError(
                f"{joint} is not following its commands; "
                "check that a velocity controller is active and listens to them, and that nothing holds the arm"
            )
        # A skill may well pause, and a moving goal may. They are stuck only if it is the guard that holds them.
        held_up = self._progress.stuck and (self.verdict != PASSED or not nominal.may_pause)
        if self._progress.arrived or held_up:
            self.stop()
