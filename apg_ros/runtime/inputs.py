"""What the loop has been told of the arm, the obstacles and the parameters, and whether that can be relied on."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from apg_ros.arm.obstacle import Obstacle
from apg_ros.arm.packed import packed
from apg_ros.arm.robot import Robot
from apg_ros.arm.world import ArmLimits
from apg_ros.safety.feedback import jumped
from apg_ros.settings import Settings

STALE = 0.12  # s: joint states this old hold the arm
REAL_TOOL_SPEED = 0.245  # m/s: at 0.25 a real arm holds itself back, and would not move as the guard has foreseen

Clock = Callable[[], float]  # s, steady


class Inputs:
    """Each may be set at any moment, and counts from the next tick."""

    def __init__(self, robot: Robot, settings: Settings) -> None:
        self._robot = robot
        self.position = np.zeros(robot.joint_count)  # rad
        self.velocity = np.zeros(robot.joint_count)  # rad/s
        self.measured = -np.inf  # when those were
        self.obstacles = packed(())
        self.obstacles_seen = -np.inf  # when they were where they say
        self.arm_limits: ArmLimits | None = None
        self.arm_fault = ""  # the arm's own word on what is wrong with it; empty once nothing is
        self.jumped = False  # whether the arm has been where it could not have got, since the last tick
        self.changed = False  # whether the obstacles, the limits or the settings have
        self._settings = settings
        self._arm_reaction = 0.0
        self._unusable_states = ""
        self._troubles = {"obstacles": "no obstacles have been given"}

    def set_joint_state(self, position: np.ndarray, velocity: np.ndarray, measured: float) -> None:
        """In rad and rad/s, as they were at ``measured`` on the loop's clock."""
        if self.measured > -np.inf and jumped(
            self._robot, self.position, self.velocity, position, measured - self.measured
        ):
            self.jumped = True
        self.position = position
        self.velocity = velocity
        self.measured = measured
        self._unusable_states = ""

    def refuse_joint_state(self, reason: str) -> None:
        """Why one could not be used, to be told if no better one comes."""
        self._unusable_states = reason

    def set_obstacles(self, obstacles: Sequence[Obstacle], seen: float) -> None:
        """All of them, as they were at ``seen`` on the loop's clock."""
        self.obstacles = packed(obstacles)
        self.obstacles_seen = seen
        self.changed = True

    def set_trouble(self, source: str, trouble: str) -> None:
        """Why the input ``source``, such as "obstacles", cannot be relied on; empty once it can."""
        self._troubles[source] = trouble

    def set_settings(self, settings: Settings) -> None:
        self._settings = settings
        self.changed = True

    def set_arm_limits(self, limits: ArmLimits) -> None:
        """Those that a real arm reports."""
        self.arm_limits = limits
        self.changed = True

    def set_arm_reaction(self, reaction: float) -> None:
        """How long a command can stay in force on this arm, s."""
        self._arm_reaction = reaction
        self.changed = True

    def missing(self, now: float) -> str:
        """Why the arm cannot be driven on what is known; empty if it can."""
        if now - self.measured > STALE:
            stale = f"no fresh joint states for {self._robot.joints[0]} to {self._robot.joints[-1]}"
            return f"{stale}: {self._unusable_states}" if self._unusable_states else stale
        return next(filter(None, self._troubles.values()), "")

    def strictest_settings(self) -> Settings:
        """The user's, within the arm's own limits."""
        guard = replace(self._settings.guard, reaction=max(self._settings.guard.reaction, self._arm_reaction))
        if self.arm_limits:
            guard = replace(guard, tool_speed=min(guard.tool_speed, REAL_TOOL_SPEED))
        return replace(self._settings, guard=guard)
