"""One login on one of the arm's ports, with the client's traps closed and its errors explained."""

import math
import os
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import IPv4Address
from typing import Any

from apg_ros.arm.robot import TICK
from apg_ros.backends.kortex.api import kortex_api
from apg_ros.errors import ArmError, InputError

PASSWORD_VARIABLE = "KORTEX_PASSWORD"
PATIENCE = 2.0  # s for a call made while the arm stands still; the client's own default is 10 s
SESSION_TIMEOUT = 10.0  # s of silence after which the arm forgets a login: the least that it takes
TRANSIT = 0.01  # s by which a silence may seem longer to the arm than it does here
STALLED = "this program stalled; is the computer overloaded?"
FAULTED = "the arm is in fault; see its Web App for the cause"
WRONG_MODE = "the arm has left single-level servoing; stop any other driver, such as ros2_kortex"
TAKEN_OVER = "another client has control of the arm; close the Web App and let go of the gamepad"
REFUSALS = {  # by the arm's error sub-code
    15: f"the arm refused the login; check the user name and {PASSWORD_VARIABLE}",
    16: "the arm does not know this user; check the user name",
    21: "the arm is still starting up; wait until its Web App shows that it is ready",
    22: FAULTED,
    23: "the arm is in maintenance; see its Web App",
    24: "the arm is being updated; wait for that to end",
    25: "the arm is in emergency stop; see that the way is clear, and release it",
    54: "the arm has ended this session",
    75: WRONG_MODE,
    130: TAKEN_OVER,
}


class NoReplyError(ArmError):
    """A call that may or may not have reached the arm."""


@dataclass(frozen=True)
class Login:
    """Where the arm is and how to log in. The password stays in the environment, so it cannot be printed from here."""

    robot_ip: str
    username: str = "admin"
    command_port: int = 10000
    feedback_port: int = 10001
    connection_timeout: float = 0.15  # s of silence on the command link after which the arm halts, or hangs up

    def __post_init__(self) -> None:
        try:
            IPv4Address(self.robot_ip)
        except ValueError:
            raise InputError(f"robot_ip must be the arm's IPv4 address, not '{self.robot_ip}'") from None
        ranges = {"command_port": (1, 65535), "feedback_port": (1, 65535), "connection_timeout": (0.1, 0.45)}
        for name, (low, high) in ranges.items():
            if not low <= getattr(self, name) <= high:
                raise InputError(f"{name} must be from {low} to {high}, not {getattr(self, name)}")
        if not os.environ.get(PASSWORD_VARIABLE):
            raise InputError(f"set the environment variable {PASSWORD_VARIABLE} to the arm's password")


class Session:
    """For one thread at a time: the client's transports share an unlocked buffer. It cannot be opened again."""

    def __init__(self, login: Login, transport: Callable[[], Any], port: int, patience: float = PATIENCE) -> None:
        """Connect, within ``patience`` s. ``log_in`` comes next."""
        api = kortex_api()
        self._username = login.username
        self._where = f"{login.robot_ip}:{port}"
        self._patience = patience
        # The client connects and sends with no time-out, but its socket takes the process's default.
        usual = socket.getdefaulttimeout()
        socket.setdefaulttimeout(patience)
        self._transport = transport()
        socket.setdefaulttimeout(usual)
        self._deadline = math.inf  # of the call that is being made, s on the steady clock
        self._send = self._transport.send
        self._transport.send = self._send_if_fresh
        # The callback hears only of stray frames. A call that fails raises.
        self.router = api.RouterClient(self._transport, lambda _: None)
        try:
            self._transport.connect(login.robot_ip, port)
        except OSError as error:
            raise ArmError(
                f"cannot reach the arm at {self._where} ({error.strerror or error}); "
                "check its power, the cable and robot_ip"
            ) from None
        self._manager = api.SessionManager(self.router)
        self._open = True
        self._manager.event.set()  # ends its keep-alive thread, which would vouch for a program that has hung
        self._logged_in = False
        self._inactivity_timeout = SESSION_TIMEOUT
        self._heard = time.monotonic()  # when the last call that the arm answered was made

    def log_in(self, inactivity_timeout: float) -> None:
        """After ``inactivity_timeout`` s without a call, the arm halts this link's motion, or destroys the link."""
        self._inactivity_timeout = inactivity_timeout
        request = kortex_api().Session_pb2.CreateSessionInfo(
            username=self._username,
            password=os.environ[PASSWORD_VARIABLE],
            session_inactivity_timeout=round(1000 * SESSION_TIMEOUT),
            connection_inactivity_timeout=round(1000 * inactivity_timeout),
        )
        self.call(self._manager.CreateSession, request, timeout=self._patience)
        self._logged_in = True
        self._heard = time.monotonic()  # the time-out runs only from now

    @property
    def lapsed(self) -> bool:
        """Whether the arm may have heard nothing for the inactivity time-out."""
        return time.monotonic() - self._heard > self._inactivity_timeout - TRANSIT

    def call(self, method: Callable[..., Any], *request: Any, timeout: float = PATIENCE) -> Any:
        """Call a method of one of the client's stubs, and wait at most ``timeout`` s for the reply."""
        api = kortex_api()
        options = api.RouterClientSendOptions()
        options.timeout_ms = round(1000 * timeout)
        asked = time.monotonic()
        self._deadline = asked + timeout
        try:
            reply = method(*request, options=options)
        except TimeoutError:
            if time.monotonic() > self._deadline + 2 * TICK:  # the reply may well have come
                raise NoReplyError(STALLED) from None
            raise NoReplyError(f"no reply from {self._where} within {timeout:g} s; check the cable") from None
        except api.KServerException as error:
            self._heard = asked
            code = error.get_error_sub_code()
            raise ArmError(REFUSALS.get(code, f"the arm refused {method.__name__} with the sub-code {code}")) from None
        except (OSError, api.KException) as error:
            raise NoReplyError(f"the link to {self._where} is lost ({error}); check the cable") from None
        self._heard = asked
        return reply

    def close(self) -> None:
        if self._logged_in:
            self._logged_in = False
            with suppress(ArmError):
                self.call(self._manager.CloseSession, timeout=0.1)
        if self._open:
            self._disconnect()

    def _send_if_fresh(self, data: bytes) -> None:
        """A program that froze while it encoded a velocity must not set the arm off with it when it wakes."""
        if time.monotonic() > self._deadline:
            raise NoReplyError(STALLED)
        self._send(data)

    def _disconnect(self) -> None:
        def disconnect() -> None:
            with suppress(OSError):  # if the arm hung up first
                self._transport.disconnect()

        # It waits for the client's reader: half a second, or for ever if a reply was cut short.
        self._open = False
        threading.Thread(target=disconnect, daemon=True).start()
