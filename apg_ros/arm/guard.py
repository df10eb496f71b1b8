"""The guard: a command goes out only if the arm could still stop clear of everything after it.

A command is checked by running it through the model, behind the commands already in flight, and then braking as hard
as the arm can, which is also what zeros do. One that fails is bent away from the trouble and checked again. If none
passes, the arm brakes, along a path that was checked a tick ago.
"""

import numpy as np

from apg_ros.arm.geometry import ACCELERATION, GAP, JOINTS, PAIR, SLOPE, SPEED, World, survey, workspace
from apg_ros.arm.response import (
    DECAY,
    DELAY,
    DRIFT,
    FIRST,
    HISTORY,
    LONGEST_DELAY,
    PROMISED,
    SECOND,
    SENT,
    VELOCITY,
    Q,
    command_window,
    respond,
)
from apg_ros.arm.robot import TICK
from apg_ros.jit import inner_kernel, kernel

PASSED, BENT, BRAKED = range(3)  # verdicts
LONGEST_STOP = 400  # ticks
LOOKOUT = 0.06  # m beyond the margin that each check sees; more means fewer but dearer checks
ATTEMPTS = 4
WORSE_GAIN, WORSE_LAG = 1.3, 0.1  # and the longest delay: the arm that is assumed until the model is trusted


def suspects(response: np.ndarray, trusted: bool) -> np.ndarray:
    """The arms that a command must be safe on: the model's and, until that is trusted, a worse one."""
    if trusted:
        return response[None]
    worse = response.copy()
    pace = np.minimum(-response[:, DECAY], 1 - np.exp(-TICK / WORSE_LAG))
    worse[:, DELAY], worse[:, DECAY], worse[:, FIRST], worse[:, SECOND] = LONGEST_DELAY, -pace, WORSE_GAIN * pace, 0
    worse[:, DRIFT:] = 0
    return np.array([response, worse])


@kernel
def _stopping_path(
    model: np.ndarray,
    arm: np.ndarray,
    limits: np.ndarray,
    state: np.ndarray,
    command: np.ndarray,
    held: int,
    path: np.ndarray,
) -> int:
    """Write the poses of ``arm`` as it obeys ``command`` for ``held`` ticks and then brakes. Returns how many.

    The braking commands are those that the guard would send, going by ``model``.
    """
    delay, length = int(arm[0, DELAY]), 0
    rests = np.empty(JOINTS, np.int64)
    sent = np.empty(HISTORY + LONGEST_STOP)
    for joint in range(JOINTS):
        most = limits[ACCELERATION, joint] * TICK
        position, velocity, promised = state[Q, joint], state[VELOCITY, joint], state[PROMISED, joint]
        for age in range(HISTORY):
            sent[HISTORY - 1 - age] = state[SENT + age, joint]
        tick = 0
        while tick < LONGEST_STOP:
            low, high = command_window(model, joint, most, promised)
            now = sent[HISTORY + tick] = command[joint] if tick < held else min(max(0.0, low), high)
            promised += respond(model, joint, most, promised, now, now)[1]
            acting, earlier = sent[HISTORY + tick - delay], sent[HISTORY + tick - delay - 1]
            travel, change = respond(arm, joint, most, velocity, acting, earlier)
            position, velocity = position + travel, velocity + change
            path[tick, joint] = position
            tick += 1
            if tick > delay + held and acting == 0 and abs(velocity) < 1e-3:
                break
        rests[joint], length = tick, max(length, tick)
    for joint in range(JOINTS):
        for tick in range(rests[joint], length):
            path[tick, joint] = path[tick - 1, joint]
    return length


@inner_kernel
def _worst_breach(
    world: World, path: np.ndarray, floors: np.ndarray, margin: float, frames: np.ndarray, found: np.ndarray,
    slope: np.ndarray,
) -> tuple[float, int]:  # fmt: skip
    """How far any gap along ``path`` falls below its floor, m, and at which tick. Writes that gap's ``slope``."""
    worst, when, room = 0.0, 0, -1.0
    for tick in range(len(path)):
        for joint in range(JOINTS):
            room -= world.lever[joint] * abs(path[tick, joint] - path[max(tick - 1, 0), joint])
        if room >= 0:
            continue  # nothing has moved far enough since the last look to matter
        room = LOOKOUT
        for row in range(survey(world, path[tick], margin + LOOKOUT, frames, found)):
            spare = found[row, GAP] - floors[int(found[row, PAIR])]
            room = min(room, max(spare, 0.0))
            if -spare > worst:
                worst, when = -spare, tick
                for joint in range(JOINTS):
                    slope[joint] = found[row, SLOPE + joint]
    return worst, when


@inner_kernel
def _bend(command: np.ndarray, low: np.ndarray, high: np.ndarray, slope: np.ndarray, need: float) -> bool:
    """Move ``command`` within its window, as little as will do, until ``slope`` · change reaches ``need``."""
    for _ in range(JOINTS):
        leverage = 0.0
        for joint in range(JOINTS):
            if command[joint] < high[joint] if slope[joint] > 0 else command[joint] > low[joint]:
                leverage += slope[joint] ** 2 * (high[joint] - low[joint])
        if leverage < 1e-12:
            return False
        step = need / leverage
        for joint in range(JOINTS):
            wanted = command[joint] + step * slope[joint] * (high[joint] - low[joint])
            bent = min(max(wanted, low[joint]), high[joint])
            need -= slope[joint] * (bent - command[joint])
            command[joint] = bent
        if need < 1e-7:
            break
    return True


@kernel
def guard(
    world: World, arms: np.ndarray, margin: float, reaction: float, states: np.ndarray, wishes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each arm state, a safe command near the wished one, rad/s, and a verdict. ``arms`` comes from ``suspects``.

    No gap may fall below ``margin`` m. A gap that is already narrower may not shrink, so there is always a way out.
    The command is taken to last ``reaction`` s, since the next one may come late.
    """
    model, limits, held = arms[0], world.limits, int(np.ceil(reaction / TICK - 1e-6))
    frames, found = workspace(world)
    floors, path = np.empty(len(found)), np.empty((LONGEST_STOP, JOINTS))
    low, high, slope, brake = np.empty(JOINTS), np.empty(JOINTS), np.empty(JOINTS), np.empty(JOINTS)
    commands, verdicts = np.empty((len(states), JOINTS)), np.full(len(states), BRAKED)
    for index in range(len(states)):
        state, command, sound = states[index], commands[index], True
        for joint in range(JOINTS):
            least, most = command_window(model, joint, limits[ACCELERATION, joint] * TICK, state[PROMISED, joint])
            slowness = -model[joint, DECAY] / (model[joint, FIRST] + model[joint, SECOND])
            fastest = limits[SPEED, joint] * min(slowness, 1.0)
            low[joint], high[joint] = min(max(-fastest, least), most), max(min(fastest, most), least)
            command[joint] = min(max(wishes[index, joint], low[joint]), high[joint])
            brake[joint] = min(max(0.0, least), most)
            sound = sound and np.isfinite(wishes[index, joint] + state[Q, joint] + state[VELOCITY, joint])
        for pair in range(len(floors)):
            floors[pair] = margin
        for row in range(survey(world, state[Q], margin, frames, found)):
            floors[int(found[row, PAIR])] = found[row, GAP] - 1e-9
        for attempt in range(ATTEMPTS if sound else 0):
            breach, when = 0.0, 0
            for suspect in range(len(arms)):
                length = _stopping_path(model, arms[suspect], limits, state, command, held, path)
                breach, when = _worst_breach(world, path[:length], floors, margin, frames, found, slope)
                if breach > 0:
                    when -= int(arms[suspect, 0, DELAY])
                    break
            if breach == 0:
                verdicts[index] = BENT if attempt else PASSED
                break
            for joint in range(JOINTS):
                # A change of command moves a joint for as long as the joint is still braking.
                braking = held * TICK + abs(command[joint]) / limits[ACCELERATION, joint]
                slope[joint] *= min(braking, max(when + 1, 0) * TICK)
            if not _bend(command, low, high, slope, 1.1 * breach + 1e-4):
                break
        if verdicts[index] == BRAKED:
            for joint in range(JOINTS):
                command[joint] = brake[joint]
    return commands, verdicts
