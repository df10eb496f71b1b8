"""One login on one of the arm's ports, with the client's traps closed and its errors explained."""

import os
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import IPv4Address
from typing import Any

from apg_ros.errors import ArmError, InputError
from apg_ros.kortex.api import kortex_api

PASSWORD_VARIABLE = "KORTEX_PASSWORD"
PATIENCE = 2.0  # s for a call made while the arm stands still; the client's own default is 10 s
SESSION_TIMEOUT = 10.0  # s of silence after which the arm forgets a login: the least that it takes
FAULTED = "the arm is in fault; see its Web App for the cause"
WRONG_MODE = "the arm has left single-level servoing; stop any other driver, such as ros2_kortex"
TAKEN_OVER = "another client has control of the arm; close the Web App and let go of the gamepad"
REFUSALS = {  # by the arm's error sub-code
    15: f"the arm refused the login; check the user name and {PASSWORD_VARIABLE}",
    22: FAULTED,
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
    connection_timeout: float = 0.15  # s of silence after which the arm halts by itself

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

    def __init__(self, login: Login, transport: Callable[[], Any], port: int) -> None:
        api, self._where = kortex_api(), f"{login.robot_ip}:{port}"
        # The client connects and sends with no time-out, but its socket takes the process's default.
        usual = socket.getdefaulttimeout()
        socket.setdefaulttimeout(PATIENCE)
        self._transport = transport()
        socket.setdefaulttimeout(usual)
        # The callback hears only of stray frames. A call that fails raises.
        self.router = api.RouterClient(self._transport, lambda _: None)
        try:
            self._transport.connect(login.robot_ip, port)
        except OSError as error:
            raise ArmError(
                f"cannot reach the arm at {self._where} ({error.strerror or error}); "
                "check its power, the cable and robot_ip"
            ) from None
        self._manager, self._open = api.SessionManager(self.router), True
        self._manager.event.set()  # ends its keep-alive thread, which would vouch for a program that has hung
        request = api.Session_pb2.CreateSessionInfo(
            username=login.username,
            password=os.environ[PASSWORD_VARIABLE],
            session_inactivity_timeout=round(1000 * SESSION_TIMEOUT),
            connection_inactivity_timeout=round(1000 * login.connection_timeout),
        )
        try:
            self.call(self._manager.CreateSession, request)
        except ArmError:
            self._disconnect()
            raise

    def call(self, method: Callable[..., Any], *request: Any, timeout: float = PATIENCE) -> Any:
        """Call a method of one of the client's stubs, and wait at most ``timeout`` s for the reply."""
        api = kortex_api()
        options = api.RouterClientSendOptions()
        options.timeout_ms = round(1000 * timeout)
        try:
            return method(*request, options=options)
        except TimeoutError:
            raise NoReplyError(f"no reply from {self._where} within {timeout:g} s; check the cable") from None
        except api.KServerException as error:
            code = error.get_error_sub_code()
            raise ArmError(REFUSALS.get(code, f"the arm refused {method.__name__} with the sub-code {code}")) from None
        except (OSError, api.KException) as error:
            raise NoReplyError(f"the link to {self._where} is lost ({error}); check the cable") from None

    def close(self) -> None:
        if self._open:
            with suppress(ArmError):
                self.call(self._manager.CloseSession, timeout=0.1)
            self._disconnect()

    def _disconnect(self) -> None:
        def disconnect() -> None:
            with suppress(OSError):  # if the arm hung up first
                self._transport.disconnect()

        # It waits for the client's reader: half a second, or for ever if a reply was cut short.
        self._open = False
        threading.Thread(target=disconnect, daemon=True).start()
