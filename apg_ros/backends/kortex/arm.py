"""The physical arm behind the common interface. Its first fault stops it for good: to go on, connect again."""

import threading
import time
from collections import deque
from contextlib import suppress

import numpy as np

from apg_ros.arm.robot import TICK, gen3_lite
from apg_ros.backends.kortex.client import Client, Feedback
from apg_ros.backends.kortex.ownership import Ownership
from apg_ros.backends.kortex.session import PATIENCE, STALLED, TAKEN_OVER, WRONG_MODE, Login, NoReplyError
from apg_ros.errors import ArmError

CALL_TIMEOUT = 0.1  # s: four of the arm's cycles
FEEDBACK_TIMEOUT = 0.025  # s: what one lost datagram costs
SILENCE_MOVING = 0.12  # s without feedback, or without this program's loop, that is a fault
SILENCE_AT_REST = 1.0  # s, likewise
SPACING = 0.9 * TICK  # s between TCP calls: a little under a tick, so that one late command does not delay the rest
GRIP_SPACING = 0.5  # s between two commands to the gripper of a moving arm
SLOW_RATE = 30.0  # Hz: fewer commands than this deserve a warning
STOP_ATTEMPTS = 3
CREEP = 0.05  # rad/s: an arm that should be at rest and is faster than this is being driven by someone else
REACTION = 0.2  # s: covers the node's watchdog and the time-outs above


def reaction(login: Login) -> float:
    """The longest that a command can stay in force, s. If this program freezes, only the arm's time-out ends it."""
    return max(REACTION, login.connection_timeout + 2 * TICK)


class KortexArm:
    """A TCP call takes a tick, so a thread makes them, and ``command`` only leaves it the newest velocities."""

    def __init__(self, login: Login, clear_faults: bool = False) -> None:
        self.fault = ""
        robot = gen3_lite()
        self._client = Client(login)
        self._ownership = Ownership()
        try:
            given = self._client.limits()
            self._feedback = self._client.feedback()
        except ArmError:
            self._client.close()
            raise
        self.limits_given = bool(np.isfinite(given).all())
        self.limits = np.minimum(given, [robot.speed_limit, robot.acceleration_limit])  # rad/s over rad/s²
        self._news = threading.Condition()
        self._wanted: np.ndarray | None = None  # velocities not yet sent
        self._closure: float | None = None  # nor is this, for the gripper
        self._gripped = -np.inf  # when the gripper was last given one
        self._driven = False  # whether the arm may hold a velocity that is not zero
        self._unheard_since: float | None = None  # when feedback began to fail
        self._gaps: deque[float] = deque(maxlen=40)  # s between the latest commands of a motion
        try:
            self._take_control(clear_faults)
        except ArmError as error:
            self.fault = str(error)
        self._looped = self._called = self._answered = self._last_driven = time.monotonic()
        self._listening = True
        self._sender = threading.Thread(target=self._send_until_fault, daemon=True)
        self._sender.start()

    def command(self, velocities: np.ndarray) -> None:
        with self._news:
            if velocities.any() or self._driven:  # a stream of zeros would fight whoever jogs a resting arm
                self._wanted = velocities.clip(-self.limits[0], self.limits[0])
                self._news.notify()
            else:
                self._wanted = None

    def grip(self, closure: float) -> None:
        """Set the gripper moving to ``closure``, from 0, open, to 1, closed."""
        with self._news:
            if self.fault or self._feedback.closure is None:
                raise ArmError(self.fault or "the arm reports no gripper")
            # Each call takes the turn of a command to the joints, so in a motion they must be few.
            now = time.monotonic()
            if not self._driven or now - self._gripped > GRIP_SPACING:
                self._gripped = now
                self._closure = closure
                self._news.notify()

    def advance(self, duration: float) -> None:
        """Time passes by itself; this only shows that the caller, and so its watchdog, still runs."""
        self._looped = time.monotonic()

    def read(self) -> Feedback:
        """Fresh feedback, or else the same object as before."""
        if not self._listening:
            return self._feedback
        before = self._feedback
        try:
            self._feedback = self._client.feedback(FEEDBACK_TIMEOUT)
        except ArmError as error:
            self._unheard_since = self._unheard_since or time.monotonic()
            if time.monotonic() - self._unheard_since > SILENCE_AT_REST:
                self._listening = False
                self.stop(f"no feedback: {error}")
            return self._feedback
        self._unheard_since = None
        braking = (self.limits[0] / self.limits[1]).max() + 0.5
        if self._feedback.trouble:
            self.stop(self._feedback.trouble)
        elif self._ownership.lost(before, self._feedback, self._driven):
            self.stop(TAKEN_OVER)
        elif self._feedback.time - self._last_driven > braking and np.abs(self._feedback.velocity).max() > CREEP:
            self.stop("the arm is moving unasked; another client, such as the gamepad, has control")
        return self._feedback

    def stop(self, reason: str) -> None:
        with self._news:
            self.fault = self.fault or reason
            self._news.notify()

    def close(self) -> None:
        self.stop("the connection is closed")
        self._sender.join()
        self._listening = False
        self._client.close()

    @property
    def rate(self) -> float | None:
        """Commands a second over the last 40 of a motion, or None until there have been that many."""
        with self._news:
            return len(self._gaps) / sum(self._gaps) if len(self._gaps) == self._gaps.maxlen else None

    def _take_control(self, clear_faults: bool) -> None:
        client = self._client
        client.revive()
        with suppress(ArmError):
            client.stop(PATIENCE)  # a program that died may have left a velocity in force
        if clear_faults:
            client.clear_faults()
        client.select_single_level()
        deadline = time.monotonic() + PATIENCE
        while trouble := self._unready():
            if time.monotonic() > deadline:
                raise ArmError(trouble)
            time.sleep(TICK)

    def _unready(self) -> str:
        self._client.revive()
        single_level = self._client.single_level()
        self._feedback = self._client.feedback()
        if self._feedback.controlled and not self._feedback.trouble:
            return TAKEN_OVER
        return self._feedback.trouble or ("" if single_level else WRONG_MODE)

    def _send_until_fault(self) -> None:
        try:
            while not self.fault:
                self._send_next()
        except ArmError as error:
            self.stop(str(error))
        finally:
            self.stop("the thread that sends commands has failed")
            if not self._halt():
                self.fault += ". The arm has not confirmed the stop: if it still moves, press the emergency stop"
            self._client.commands.close()

    def _send_next(self) -> None:
        """Make one TCP call. With nothing to send it checks the mode, which also keeps the connection alive."""
        self._wait_for_work()
        if not self.fault and not self._driven and self._client.commands.lapsed:  # a stall at rest harms nothing
            self._client.reconnect()
            self._ownership.reconnected()
        with self._news:
            if self.fault:
                return
            now = time.monotonic()
            closure = self._closure
            self._closure = None
            wanted = self._wanted if closure is None else None
            if wanted is not None:
                if self._driven:
                    self._gaps.append(now - self._last_driven)
                else:
                    self._ownership.set_off(now)
                self._wanted = None
                self._driven = self._driven or bool(wanted.any())
                self._last_driven = now
        if self._driven:
            self._check_watch(now)
        self._called = now
        if wanted is not None:
            self._client.send_speeds(wanted, CALL_TIMEOUT)
            self._driven = bool(wanted.any())
        elif closure is not None:
            self._client.send_gripper(closure, CALL_TIMEOUT)
        else:
            try:
                if not self._client.single_level(CALL_TIMEOUT):
                    raise ArmError(WRONG_MODE)
            except NoReplyError:
                if self._driven or now - self._answered > SILENCE_AT_REST:
                    raise
                return
        self._answered = now

    def _wait_for_work(self) -> None:
        with self._news:
            self._news.wait_for(lambda: self.fault, self._called + SPACING - time.monotonic())
            self._news.wait_for(
                lambda: self.fault or self._wanted is not None or self._closure is not None,
                self._called + 2 * TICK - time.monotonic(),
            )

    def _check_watch(self, now: float) -> None:
        """Raise unless someone is watching the arm, and has been all along."""
        if now - self._looped > SILENCE_MOVING or self._client.commands.lapsed:
            raise ArmError(STALLED)
        if now - self._feedback.time > SILENCE_MOVING:
            raise ArmError(f"no feedback for {SILENCE_MOVING:g} s; check the cable")

    def _halt(self) -> bool:
        """Send zeros, whose braking the guard has checked, and then a stop. True unless the arm may still be driven."""
        for attempt in range(STOP_ATTEMPTS):
            if attempt:  # the arm may have destroyed the link, and kept the velocity
                with suppress(ArmError):
                    self._client.reconnect(2 * CALL_TIMEOUT)
            with suppress(ArmError):
                self._client.send_speeds(np.zeros(6), CALL_TIMEOUT)
                self._driven = False
            with suppress(ArmError):
                self._client.stop(CALL_TIMEOUT)
                self._driven = False
            if not self._driven:
                return True
        return False
