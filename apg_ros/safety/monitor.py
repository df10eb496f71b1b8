"""Follows one real arm: its state with the commands in flight, what it may be like, and how well the model fits it."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from apg_ros.arm.robot import TICK, Robot
from apg_ros.arm.world import build_world
from apg_ros.dynamics.losses import Losses
from apg_ros.dynamics.response import LOSSES, PROMISED, SENT, VELOCITY, Q, advance, anticipate, at_rest, replay
from apg_ros.safety.envelope import DEAD_BAND, ENVELOPE, response_within
from apg_ros.safety.feedback import FollowingCheck
from apg_ros.safety.identification import FeasibleSet

LOOK_AHEAD = 20  # ticks: the model is judged on its predictions half a second ahead
REMEMBERED = 200  # ticks of motion that it is judged on
REVIEW_EVERY = 4  # ticks
LIVELY = 0.12  # rad/s: once a joint has been seen this fast, the arm has shown its delay


class ModelMonitor:
    def __init__(self, robot: Robot, response: np.ndarray) -> None:
        self.response = response
        self.limits = build_world(robot).limits
        self._robot = robot
        self.put_at_rest(np.zeros(robot.joint_count))
        self.trusted = False  # the model has predicted this arm well, in brisk motion
        self.refuted = False  # it has lately predicted this arm badly
        self.feasible = FeasibleSet(robot.joint_count)
        self.error = 0.0  # rad: the worst joint of the latest half-second prediction
        self.following = FollowingCheck(robot)
        self._recent: deque[np.ndarray] = deque(maxlen=LOOK_AHEAD + 1)
        self._cases: deque[tuple[np.ndarray, ...]] = deque(maxlen=REMEMBERED // REVIEW_EVERY)
        self._missed: deque[bool] = deque(maxlen=self._cases.maxlen)  # whether the model got each case wrong
        self._ticks = 0
        self._seen_moving = False

    def put_at_rest(self, pose: np.ndarray) -> None:
        self.state = at_rest(pose[None])  # as the model has it, with the effect of each command in flight
        self._sent = np.zeros_like(self.state[0, SENT:])  # the commands themselves
        self.losses = self._losses_at(self.response, pose)

    @property
    def actual(self) -> np.ndarray:
        """``state``, with the commands as they were sent. What must not rest on the model goes by this."""
        actual = self.state.copy()
        actual[0, SENT:] = self._sent
        return actual

    def use(self, response: np.ndarray) -> None:
        self.response = response
        self.losses = self._losses_at(response, self.state[0, Q])
        self.state[0, SENT:] = self.losses.effect_of(self._sent) if self.losses else self._sent
        if self._cases:
            self._missed.clear()
            self._judge(self._cases)

    def misfit(self, response: np.ndarray) -> float:
        """The worst error of ``response`` on the remembered motion, as a share of what is allowed."""
        if not self._cases:
            return 0.0
        errors, allowed = self._errors(response, self._cases)
        return float((errors / allowed).max())

    def interrupt(self) -> None:
        """The next measurement does not follow on from the last."""
        self._recent.clear()
        self.following.forget()
        self.feasible.interrupt()

    def measure(self, position: np.ndarray, velocity: np.ndarray, age: float = 0.0) -> None:
        """Take in a joint state that was measured ``age`` s ago."""
        self.state[0, Q] = position
        self.state[0, VELOCITY] = velocity
        if age > 0:
            later = self.state.copy()
            later[0, SENT:-1] = self.state[0, SENT + 1 :]  # as it was before the last command went out
            advance(self.response, self.limits, later, self.state[:, SENT].copy())
            self.state[0, : VELOCITY + 1] += age / TICK * (later - self.state)[0, : VELOCITY + 1]
        self.losses = self._losses_at(self.response, position)
        self._recent.append(self.actual[0])
        command = self._sent[0]
        dead_band = DEAD_BAND if self.feasible.bounds.lossy else 0.0
        self.following.add(position, command - command.clip(-dead_band, dead_band))
        self.feasible.measure(self._recent[-1], self.limits)
        self._ticks += 1
        if self._ticks % REVIEW_EVERY == 0 and len(self._recent) > REVIEW_EVERY:
            self._note_case()

    def send(self, command: np.ndarray) -> None:
        """Take in the command that goes out. Until the next measurement, the state is the model's guess."""
        self._sent[1:] = self._sent[:-1]
        self._sent[0] = command
        advance(
            self.response, self.limits, self.state, (self.losses.effect_of(command) if self.losses else command)[None]
        )

    def look_ahead(self) -> tuple[np.ndarray, np.ndarray]:
        """The response to steer by, and what ``anticipate`` makes of the state with it.

        While the model is wrong, that is the middle of the feasible set. By the model, a late arm would swing for ever.
        """
        ahead = anticipate(self.response, self.limits, self.state)
        if not self.refuted or self.feasible.bounds == ENVELOPE:
            return self.response, ahead
        joints = len(self.response)
        response = response_within(self.feasible.bounds, joints)
        # The last command stays as the model has it, since the guard shapes the next one by the model.
        ahead[:, : 2 * joints] = anticipate(response, self.limits, self.actual)[:, : 2 * joints]
        return response, ahead

    def _note_case(self) -> None:
        recent = np.array(self._recent)
        speeds = recent[:, VELOCITY]
        fastest = np.abs(speeds).max()
        if fastest < LIVELY / 4 and not recent[:, SENT].any():
            self.error = 0.0
            return
        missing = LOOK_AHEAD + 1 - len(recent)
        if missing:
            if recent[0, SENT:].any() or np.abs(speeds[0]).max() > LIVELY / 4:
                return
            recent = np.concatenate([recent[:1].repeat(missing, axis=0), recent])  # it stood still before that
        # What a delay wrong by a tick or so would cause, and a little for noise and gain.
        spans = np.ptp(recent[:, :PROMISED], axis=0)
        allowed = 0.002 + 1.5 * TICK * spans[VELOCITY] + 0.03 * spans[Q]
        self._cases.append((recent[0].copy(), recent[1:, SENT].copy(), recent[1:, Q].copy(), allowed))
        self._seen_moving |= bool(fastest > LIVELY)
        self._judge([self._cases[-1]])

    def _judge(self, cases: Sequence[tuple[np.ndarray, ...]]) -> None:
        """Try the model on the newest ``cases``."""
        errors, allowed = self._errors(self.response, cases)
        self._missed.extend(~(errors < allowed).all(axis=1))
        self.error = float(errors[-1].max())
        self.refuted = any(self._missed)
        self.trusted = self._seen_moving and not self.refuted

    def _errors(self, response: np.ndarray, cases: Sequence[tuple[np.ndarray, ...]]) -> tuple[np.ndarray, np.ndarray]:
        """How far ``response`` is off at the end of each case, rad, and how far it may be."""
        states, commands, poses, allowed = map(np.array, zip(*cases, strict=True))
        if losses := self._losses_at(response, poses):
            commands = losses.effect_of(commands)
            states[:, SENT:] = Losses(self._robot, response[:, LOSSES], poses[:, :1]).effect_of(states[:, SENT:])
        ends = replay(response, self.limits, states, np.ascontiguousarray(commands.transpose(1, 0, 2)))
        return np.abs(ends - poses[:, -1]), allowed

    def _losses_at(self, response: np.ndarray, poses: np.ndarray) -> Losses | None:
        return Losses(self._robot, response[:, LOSSES], poses) if response[:, LOSSES].any() else None
