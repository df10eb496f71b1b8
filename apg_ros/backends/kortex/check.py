"""``apg check-arm``: reports on a real arm, and only ever asks it questions."""

import argparse
import time
from collections.abc import Callable, Sequence
from contextlib import closing, suppress

import numpy as np

from apg_ros.arm.robot import RATE, gen3_lite
from apg_ros.backends.kortex.api import kortex_api
from apg_ros.backends.kortex.arm import CALL_TIMEOUT, FEEDBACK_TIMEOUT, SLOW_RATE
from apg_ros.backends.kortex.client import Client
from apg_ros.backends.kortex.session import PASSWORD_VARIABLE, TAKEN_OVER, WRONG_MODE, Login, NoReplyError

DURATION = 1.0  # s for which each link is timed


def main(arguments: Sequence[str]) -> int:
    """Returns 0 if the arm is fit to drive, and 1 if not."""
    parser = argparse.ArgumentParser(
        "apg check-arm", description=f"Report on a real arm without moving it. The password is {PASSWORD_VARIABLE}."
    )
    parser.add_argument("robot_ip", help="the arm's IPv4 address")
    parser.add_argument("--username", default=Login.username)
    parser.add_argument("--command-port", type=int, default=Login.command_port, metavar="PORT", help="TCP")
    parser.add_argument("--feedback-port", type=int, default=Login.feedback_port, metavar="PORT", help="UDP")
    options = parser.parse_args(arguments)
    kortex_api()
    with closing(Client(Login(**vars(options)))) as client:
        problems = _describe(client)
        problems += _time("commands", lambda: _ask_mode(client), SLOW_RATE)
        client.commands.close()  # before the arm can end it for its silence
        problems += _time("feedback", lambda: client.feedback(FEEDBACK_TIMEOUT), 2 * RATE)
    print("\n".join(f"problem: {problem}" for problem in problems) or "The arm is ready. Nothing was moved.")
    return 1 if problems else 0


def _describe(client: Client) -> list[str]:
    robot = gen3_lite()
    limits = client.limits()
    feedback = client.feedback()
    _show("firmware", client.firmware())
    client.revive()
    _show("servoing", "single-level" if client.single_level() else "not single-level; kortex_arm will select it")
    _show("gripper", "none" if feedback.closure is None else f"{feedback.closure:.0%} closed")
    for name, values in {
        "position, rad": feedback.position,
        "speed limit, rad/s": limits[0],
        "  in the URDF, rad/s": robot.speed_limit,
        "acceleration limit, rad/s²": limits[1],
        "  in the URDF, rad/s²": robot.acceleration_limit,
    }.items():
        _show(name, " ".join(f"{value:7.3f}" if np.isfinite(value) else "unknown" for value in values))
    for joint in np.array(robot.joints)[np.abs(feedback.position) > robot.position_limit]:
        _show("note", f"{joint} rests past its limit, and will only be moved inward")
    trouble = feedback.trouble or (TAKEN_OVER if feedback.controlled else "")
    return [trouble] if trouble not in ("", WRONG_MODE) else []


def _ask_mode(client: Client) -> None:
    client.revive()
    client.single_level(CALL_TIMEOUT)


def _time(name: str, call: Callable[[], object], least_rate: float) -> list[str]:
    began = time.monotonic()
    calls = 0
    round_trips = []
    while (asked := time.monotonic()) - began < DURATION:
        calls += 1
        with suppress(NoReplyError):
            call()
            round_trips.append(1000 * (time.monotonic() - asked))
    rate = len(round_trips) / (asked - began)
    lost = calls - len(round_trips)
    timing = f"round trip {np.median(round_trips):.1f} ms, at worst {max(round_trips):.1f} ms; " if round_trips else ""
    _show(name, f"{rate:.0f} Hz; {timing}{lost} of {calls} lost")
    if rate < least_rate or lost > 0.01 * calls:
        return [f"the link for {name} needs {least_rate:g} Hz and under 1% lost; use a direct cable"]
    return []


def _show(name: str, value: str) -> None:
    print(f"{name:28}{value}")
