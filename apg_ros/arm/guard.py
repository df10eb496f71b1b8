"""The guard: a command goes out only if the arm could still stop clear of everything after it.

A command is checked by running it through the model, behind the commands already in flight, and then zeros, on which
the arm brakes as hard as it can. One that fails is bent away from the trouble and checked again. If none passes, the
arm brakes: a tick ago, the earliest and the latest such stop were found clear.
"""

import numpy as np

from apg_ros.arm.geometry import GAP, PAIR, SLOPE, survey, workspace
from apg_ros.arm.kinematics import ACCELERATION, JOINTS, SPEED, World, pose_links, tool_speed
from apg_ros.arm.response import (
    DECAY,
    DELAY,
    FIRST,
    HISTORY,
    LEAD,
    LONGEST_DELAY,
    PROMISED,
    SENT,
    TRAVEL,
    VELOCITY,
    Q,
    command_window,
    respond,
    slowness,
)
from apg_ros.arm.robot import TICK
from apg_ros.jit import inner_kernel, kernel

PASSED, BENT, BRAKED = range(3)  # verdicts
LONGEST_STOP = 400  # ticks
LOOKOUT = 0.06  # m beyond the margin that each check sees; more means fewer but dearer checks
PARKED = 20  # ticks for which the stopped arm must stay clear of moving obstacles
NOISE = 0.001  # m
CLOSE = 0.025  # m beyond the margin
ATTEMPTS = 4
# The arms that are assumed until the model is trusted: eager, and either late or very late with a lag of 0.1 s.
WORSE_GAIN, WORSE_ARMS = 1.3, ((7, 1.0), (LONGEST_DELAY, 0.22))  # ticks of delay, and share of a step made in a tick


def suspects(response: np.ndarray, trusted: bool) -> np.ndarray:
    """The arms that a command must be safe on: the model's and, until that is trusted, worse ones."""
    if trusted:
        return response[None]
    arms = np.array([response, *[0 * response] * len(WORSE_ARMS)])  # they take nothing from a model that is in doubt
    for arm, (delay, pace) in zip(arms[1:], WORSE_ARMS, strict=True):
        arm[:, [DELAY, DECAY, FIRST, TRAVEL, LEAD]] = delay, -pace, WORSE_GAIN * pace, TICK, TICK
    return arms


@kernel
def _stopping_path(
    arm: np.ndarray, delay: int, limits: np.ndarray, state: np.ndarray, command: np.ndarray, held: int, path: np.ndarray
) -> int:
    """Write the poses of ``arm`` as it obeys ``command`` for ``held`` ticks and then zeros. Returns how many."""
    length = 0
    rests = np.empty(JOINTS, np.int64)
    sent = np.empty(HISTORY + LONGEST_STOP)
    for joint in range(JOINTS):
        most = limits[ACCELERATION, joint] * TICK
        position, velocity = state[Q, joint], state[VELOCITY, joint]
        for age in range(HISTORY):
            sent[HISTORY - 1 - age] = state[SENT + age, joint]
        tick, path[0, joint] = 0, position
        while tick < LONGEST_STOP:
            sent[HISTORY + tick] = command[joint] if tick < held else 0.0
            acting, earlier = sent[HISTORY + tick - delay], sent[HISTORY + tick - delay - 1]
            travel, change = respond(arm, joint, most, velocity, acting, earlier)
            position, velocity = position + travel, velocity + change
            tick += 1
            path[tick, joint] = position
            if tick > delay + held and abs(velocity) < 1e-3:
                break
        rests[joint], length = tick + 1, max(length, tick + 1)
    for joint in range(JOINTS):
        for tick in range(rests[joint], length):
            path[tick, joint] = path[tick - 1, joint]
    return length


@inner_kernel
def _note_present(world: World, pose: np.ndarray, time: float, margin: float, scratch: tuple[np.ndarray, ...]) -> None:
    """Note each gap as it is now, up to the margin, less what noise in the measured velocity could take off it."""
    frames, found, _, present = scratch
    for pair in range(len(present)):
        present[pair] = margin - NOISE
    for row in range(survey(world, pose, time, margin, frames, found)):
        present[int(found[row, PAIR])] = found[row, GAP] - NOISE


@inner_kernel
def _worst_breach(
    world: World, path: np.ndarray, began: float, margin: float, scratch: tuple[np.ndarray, ...], slope: np.ndarray
) -> tuple[float, int]:
    """How far any gap along ``path`` falls below its floor, m (negative if none does), and after how many ticks.

    Writes that gap's ``slope``. A floor is the margin or, if the gap is already narrower at the path's first pose, what
    it is there. The commands in flight are no excuse, though: it is never below what ``_note_present`` found.
    """
    frames, found, floors, present = scratch
    for pair in range(len(floors)):
        floors[pair] = margin
    worst, when, room = -LOOKOUT, 0, -1.0
    for tick in range(len(path) + (PARKED if world.obstacle_speed else 0)):
        pose, before = path[min(tick, len(path) - 1)], path[min(max(tick - 1, 0), len(path) - 1)]
        room -= world.obstacle_speed * TICK
        for joint in range(JOINTS):
            room -= world.lever[joint] * abs(pose[joint] - before[joint])
        if room >= 0:
            continue  # nothing has moved far enough since the last look to matter
        room = LOOKOUT
        for row in range(survey(world, pose, began + tick * TICK, margin + LOOKOUT, frames, found)):
            pair = int(found[row, PAIR])
            if tick == 0:
                floors[pair] = max(min(margin, found[row, GAP] - 1e-9), present[pair])
            spare = found[row, GAP] - floors[pair]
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
def _breach(
    world: World,
    arms: np.ndarray,
    margin: float,
    reaction: float,
    time: float,
    state: np.ndarray,
    command: np.ndarray,
    scratch: tuple[np.ndarray, ...],
    path: np.ndarray,
    slope: np.ndarray,
) -> float:
    """How badly ``command`` fails, or 0 if it is safe. Writes the ``slope`` of the command along which that mends."""
    # The latest stop comes when a watchdog finds the commands missing, on an arm a tick slower than its model. The
    # earliest begins at once, on one a tick quicker: a joint that stops short can leave the others to hit something.
    # If either comes close to anything, the stops between them, the likeliest among them, are checked too.
    latest, closest = int(np.ceil(reaction / TICK - 1e-6)), -LOOKOUT
    for number, (held, sooner) in enumerate(((latest, -1), (1, 1), (1, 0), ((latest + 1) // 2, 0))):
        if number == 2 and closest < -CLOSE:
            break
        for arm in arms:
            delay = min(max(int(arm[0, DELAY]) - sooner, 0), LONGEST_DELAY)
            length = _stopping_path(arm, delay, world.limits, state, command, held, path)
            # Up to the delay, the path is past changing.
            breach, when = _worst_breach(world, path[delay:length], time + delay * TICK, margin, scratch, slope)
            closest = max(closest, breach)
            if breach > 0:
                for joint in range(JOINTS):
                    # A change of command moves a joint for as long as the joint is still braking.
                    braking = held * TICK + abs(command[joint]) / world.limits[ACCELERATION, joint]
                    slope[joint] *= min(braking, when * TICK)
                return breach
    return 0.0


@kernel
def guard(
    world: World, arms: np.ndarray, margin: float, reaction: float, time: float, states: np.ndarray, wishes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each arm state, a safe command near the wished one, rad/s, and a verdict. ``arms`` comes from ``suspects``.

    No gap may fall below ``margin`` m. A gap that is already narrower may not shrink, so there is always a way out.
    The command may last for up to ``reaction`` s. ``time``, s, says how far moving obstacles have got.
    """
    model, limits = arms[0], world.limits
    frames, found = workspace(world)
    scratch, path = (frames, found, np.empty(len(found)), np.empty(len(found))), np.empty((LONGEST_STOP + 1, JOINTS))
    low, high, slope, brake = np.empty(JOINTS), np.empty(JOINTS), np.empty(JOINTS), np.empty(JOINTS)
    commands, verdicts = np.empty((len(states), JOINTS)), np.full(len(states), BRAKED)
    allowed = np.empty(JOINTS)  # share of each speed limit that may be asked for: an eager joint gives more than that
    for joint in range(JOINTS):
        allowed[joint] = min(slowness(model, joint), 1.0)
    top_speed = world.tool_speed * allowed.min()
    for index in range(len(states)):
        state, command, sound = states[index], commands[index], True
        _note_present(world, state[Q], time, margin, scratch)  # which also poses the links
        share = min(top_speed / tool_speed(world, frames, wishes[index], slope), 1.0)
        for joint in range(JOINTS):
            least, most = command_window(model, joint, limits[ACCELERATION, joint] * TICK, state[PROMISED, joint])
            fastest = limits[SPEED, joint] * allowed[joint]
            # A lowered limit is approached gradually, and a changed model may not ask for more.
            ceiling = max(fastest, abs(state[SENT, joint]))
            least, most = min(least, ceiling), max(most, -ceiling)
            low[joint], high[joint] = min(max(-fastest, least), most), max(min(fastest, most), least)
            command[joint] = min(max(share * wishes[index, joint], low[joint]), high[joint])
            # On a trusted joint with no lag this ramp brakes just as zeros do, and keeps to the acceleration limit.
            brake[joint] = min(max(0.0, least), most) if len(arms) == 1 and model[joint, DECAY] < -0.8 else 0.0
            sound = sound and np.isfinite(wishes[index, joint] + state[Q, joint] + state[VELOCITY, joint])
        for attempt in range(ATTEMPTS if sound else 0):
            if attempt:  # the last check left them somewhere along its path
                pose_links(world.origins, state[Q], frames)
            breach = tool_speed(world, frames, command, slope) - 1.001 * top_speed
            for joint in range(JOINTS):
                slope[joint] = -slope[joint]
            if breach <= 0:
                breach = _breach(world, arms, margin, reaction, time, state, command, scratch, path, slope)
            if breach == 0:
                verdicts[index] = BENT if attempt else PASSED
            if breach == 0 or not _bend(command, low, high, slope, 1.1 * breach + 1e-4):
                break
        if verdicts[index] == BRAKED:
            for joint in range(JOINTS):
                command[joint] = brake[joint]
    return commands, verdicts
