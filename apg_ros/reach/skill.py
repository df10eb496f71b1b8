"""A repeating policy, with an offset in joint space that takes the arm round what is in its way.

The policy is shown the arm less the offset. It therefore goes on with its figure as if nothing were there, never sees a
state that it was not made for, and keeps a hidden state that fits. With no offset, it drives exactly as it would alone.
"""

from copy import deepcopy
from dataclasses import dataclass

import numpy as np

from apg_ros.arm.gaps import obstacle_gaps
from apg_ros.arm.kinematics import SPEED, tool_position, tool_rotation
from apg_ros.arm.robot import RATE
from apg_ros.dynamics.macro_step import TICKS, ramp_towards, state_parts
from apg_ros.dynamics.response import Q, advance, anticipate, at_rest
from apg_ros.learning.apg import adapted
from apg_ros.reach.nominal import Actor, NominalController, Offset
from apg_ros.reach.situation import Situation
from apg_ros.safety.envelope import bounds_around
from apg_ros.safety.guard import PASSED

RETURN_GAIN = 2.0  # 1/s at which an offset dies away, unless the network keeps it up
ROOMY = 0.06  # m of clearance from which a pose of the policy's own motion has no cause to be missed
NEAR = 0.015  # m, and
ALIGNED = 0.15  # rad within which the tool counts as passing such a pose


class SkillController(NominalController):
    """It lasts for as long as the skill does, through stops and changes of ``actor``."""

    may_pause = True

    def __init__(self, joints: int) -> None:
        super().__init__(None)
        self._offset = at_rest(np.zeros((1, joints)))  # an arm state: what the offset's own commands have done
        self.seen = np.zeros((1, 2 * joints))  # the pose without the offset, and the policy's command there

    def command(self, situation: Situation, response: np.ndarray, states: np.ndarray, ahead: np.ndarray) -> np.ndarray:
        limits = situation.world.limits
        proposed = self.policy_alone(situation, states - self._offset)
        offset = anticipate(response, limits, self._offset)
        self.seen = np.hstack([state_parts(ahead - offset)[0], proposed])
        targets = returning(offset)
        if isinstance(self.actor, Offset):
            learned = adapted(self.actor.network, np.hstack([offset, self.seen, [[0]]]), targets)
            targets += situation.settings.reach.authority * (learned - targets)
        commands = ramp_towards(response, limits, offset, targets)
        advance(response, limits, self._offset, commands)
        return proposed + commands

    def halt(self) -> None:
        """The arm is being stopped, and keeps the offset that it has."""
        self._offset = at_rest(self._offset[:, Q])

    def trial(self, actor: Actor | None) -> "SkillController":
        """A copy with this actor, to be run in the model."""
        copy = deepcopy(self, {id(self.actor): self.actor} if self.actor else None)
        copy.actor = actor
        return copy


def returning(offsets: np.ndarray) -> np.ndarray:
    """The velocities, rad/s, that hand the arm back to the policy, for rows that begin with an offset."""
    return -RETURN_GAIN * offsets[..., : offsets.shape[-1] // 3]


@dataclass(frozen=True, eq=False)
class Rollout:
    """A row for each macro-step."""

    poses: np.ndarray  # rad, as each command will find the arm
    seen: np.ndarray  # ``SkillController.seen``
    hindered: float  # the share of the ticks on which the guard stepped in


def roll_out(
    situation: Situation,
    response: np.ndarray,
    skill: SkillController,
    state: np.ndarray,
    duration: float,
    guarded: bool,
) -> Rollout:
    """What ``skill`` would do with an arm in ``state`` for ``duration`` s. It is used up."""
    limits = situation.world.limits
    bounds = bounds_around(response)
    state = state.copy()
    poses = []
    seen = []
    hindered = 0
    ticks = max(round(duration * RATE), 2 * TICKS)
    for tick in range(ticks):
        ahead = anticipate(response, limits, state)
        commands = skill.command(situation, response, state, ahead).clip(-limits[SPEED], limits[SPEED])
        if tick % TICKS == 0:
            poses.append(state_parts(ahead)[0][0])
            seen.append(skill.seen[0])
        if guarded:
            commands, verdicts = situation.guard(response, bounds, state, commands)
            hindered += int(verdicts[0] != PASSED)
        advance(response, limits, state, commands)
    return Rollout(np.array(poses), np.array(seen), hindered / ticks)


def own_motion(
    situation: Situation, response: np.ndarray, skill: SkillController, state: np.ndarray, duration: float
) -> Rollout:
    """The policy's, through whatever is in its way."""
    return roll_out(situation, response, skill.trial(None), state, duration, guarded=False)


def share_kept(situation: Situation, own: np.ndarray, poses: np.ndarray) -> float:
    """Of the roomy ones among the policy's ``own`` poses, the share that the tool passes in ``poses``."""
    world = situation.world
    own = np.ascontiguousarray(own)
    roomy = own[obstacle_gaps(world, own, ROOMY) >= ROOMY]
    if not len(roomy):
        return 1.0
    tools = tool_position(world, np.ascontiguousarray(poses))[0]
    turns = tool_rotation(world, poses).reshape(-1, 9)
    kept = [
        ((np.linalg.norm(tools - tool, axis=1) < NEAR) & (turns @ turn.ravel() > 1 + 2 * np.cos(ALIGNED))).any()
        for tool, turn in zip(tool_position(world, roomy)[0], tool_rotation(world, roomy), strict=True)
    ]
    return float(np.mean(kept))


def lap_of(seen: np.ndarray) -> int:
    """The number of samples after which a motion repeats itself; all of them if it does not seem to."""
    late = seen[len(seen) // 4 :]
    lags = np.arange(1, len(late) * 3 // 4)
    misfits = np.array([np.abs(late[lag:] - late[:-lag]).mean() for lag in lags]) / (late.std(axis=0).mean() + 1e-9)
    for lag in lags[1:-1]:
        if misfits[lag - 1] < min(0.15, misfits[lag - 2], misfits[lag]):
            return int(lag)
    return len(seen)
