"""Follows one real arm: its state with the commands in flight, and whether the model can be trusted on it."""

from collections import deque

import numpy as np

from apg_ros.arm.feedback import Obedience
from apg_ros.arm.guard import WORSE_GAIN, suspects
from apg_ros.arm.kinematics import JOINTS
from apg_ros.arm.response import FIRST, FREE_SPEED, SECOND, SENT, VELOCITY, Q, advance, at_rest, replay
from apg_ros.arm.robot import TICK, gen3_lite

LOOK_AHEAD = 20  # ticks: the model is judged on its predictions half a second ahead
REMEMBERED = 200  # ticks of motion that it is judged on
REVIEW_EVERY = 4  # ticks
LIVELY = 0.12  # rad/s: once a joint has been seen this fast, the arm has shown its delay


class Tracker:
    def __init__(self, response: np.ndarray, limits: np.ndarray) -> None:
        self.response, self.limits = response, limits
        self.state = at_rest(np.zeros((1, JOINTS)))
        self.trusted = False  # the model has predicted this arm well, in motions that would have shown it wrong
        self.refuted = False  # it has lately predicted this arm badly
        self.suspects = suspects(response, self.trusted)
        self.error = 0.0  # rad: the worst joint of the latest half-second prediction
        self.obedience = Obedience()
        self._recent: deque[np.ndarray] = deque(maxlen=LOOK_AHEAD + 1)
        self._cases: deque[tuple[np.ndarray, ...]] = deque(maxlen=REMEMBERED // REVIEW_EVERY)
        self._ticks, self._seen_moving, self._seen_gain = 0, False, False

    def use(self, response: np.ndarray) -> None:
        self.response = response
        self._review()

    def misfit(self, response: np.ndarray) -> float:
        """The worst error of ``response`` on the remembered motion, as a share of what is allowed."""
        if not self._cases:
            return 0.0
        states, commands, ends, allowed = self._remembered()
        return float((np.abs(replay(response, self.limits, states, commands) - ends) / allowed).max())

    def interrupt(self) -> None:
        """The next measurement does not follow on from the last."""
        self._recent.clear()
        self.obedience.forget()

    def measure(self, position: np.ndarray, velocity: np.ndarray, age: float = 0.0) -> None:
        """Take in a joint state that was measured ``age`` s ago."""
        self.state[0, Q], self.state[0, VELOCITY] = position, velocity
        if age > 0:
            later = self.state.copy()
            later[0, SENT:-1] = self.state[0, SENT + 1 :]  # as it was before the last command went out
            advance(self.response, self.limits, later, self.state[:, SENT].copy())
            self.state[0, : VELOCITY + 1] += age / TICK * (later - self.state)[0, : VELOCITY + 1]
        self._recent.append(self.state[0].copy())
        self.obedience.add(position, self._recent[-1][SENT])
        self._ticks += 1
        if self._ticks % REVIEW_EVERY == 0 and len(self._recent) > REVIEW_EVERY:
            self._note_case()

    def send(self, command: np.ndarray) -> None:
        """Take in the command that goes out. Until the next measurement, the state is the model's guess."""
        advance(self.response, self.limits, self.state, command[None])

    def _note_case(self) -> None:
        recent = np.array(self._recent)
        speeds = recent[:, VELOCITY]
        if not recent[:, SENT].any() and np.abs(speeds).max() < LIVELY / 4:
            self.error = 0.0
            return
        missing = LOOK_AHEAD + 1 - len(recent)
        if missing:
            if recent[0, SENT:].any() or np.abs(speeds[0]).max() > LIVELY / 4:
                return
            recent = np.concatenate([recent[:1].repeat(missing, axis=0), recent])  # it stood still before that
        # What a delay wrong by a tick or so would cause, and a little for noise and gain.
        allowed = 0.002 + 1.5 * TICK * np.ptp(speeds, axis=0) + 0.03 * np.ptp(recent[:, Q], axis=0)
        self._cases.append((recent[0].copy(), recent[1:, SENT].copy(), recent[-1, Q].copy(), allowed))
        self._seen_moving |= bool(np.abs(speeds).max() > LIVELY)
        self._review()

    def _review(self) -> None:
        if self._cases:
            states, commands, ends, allowed = self._remembered()
            errors = np.abs(replay(self.response, self.limits, states, commands) - ends)
            self.error, self.refuted = float(errors[-1].max()), not (errors < allowed).all()
            if not self._seen_gain and not self.refuted:
                # A joint at one of its limits moves alike whatever its gain. Has any joint shown more than that?
                eager = self.response.copy()
                eager[:, [FIRST, SECOND]] *= WORSE_GAIN
                fastest = np.maximum(np.abs(commands).max(axis=0), np.abs(states[:, SENT:]).max(axis=1))
                told_apart = np.abs(replay(eager, self.limits, states, commands) - ends) > allowed
                self._seen_gain = bool(told_apart[fastest < FREE_SPEED * gen3_lite().speed_limit].any())
            self.trusted = self._seen_moving and self._seen_gain and not self.refuted
        self.suspects = suspects(self.response, self.trusted)

    def _remembered(self) -> tuple[np.ndarray, ...]:
        """Each case's first state, its commands (ticks, cases, 6), its last pose, and the error allowed there."""
        states, commands, ends, allowed = map(np.array, zip(*self._cases, strict=True))
        return states, np.ascontiguousarray(commands.transpose(1, 0, 2)), ends, allowed
