"""The guard: a command goes out only if the arm could still stop clear of everything after it.

A command is checked behind the commands already in flight, and followed by zeros, on which the arm brakes as hard as it
can. That is done for each of the stops that ``envelope`` lists. A command that fails is bent away from the trouble and
checked again. If none passes, the arm brakes: a tick ago, those stops were found clear.
"""

import numpy as np

from apg_ros.arm.kinematics import ACCELERATION, SPEED, World, pose_links, tool_speed
from apg_ros.arm.robot import TICK
from apg_ros.dynamics.response import SENT, VELOCITY, Q
from apg_ros.jit import inner_kernel, kernel
from apg_ros.safety.delay_change import SMOOTH, WAYS, WRIST, roughness, worst_drop, worst_growth
from apg_ros.safety.envelope import BRAKING, CHANGE, DELAY_AFTER, DELAY_BEFORE, EAGER, GAIN, HELD, PACE, SUDDEN_DELAY
from apg_ros.safety.stopping import Scratch, gap_breach, is_struck, note_present, scratch_for, speed_breach, trace

PASSED, BENT, BRAKED = range(3)  # verdicts
ATTEMPTS = 6
TIMID = 0.25  # share of the command that the last one tries
RESERVE = 0.005  # m more margin per rad/s of roughness: about what the wrist moves in half a tick
CRUISE = 0.96  # share of the tool's speed limit that a command may ask for
PEAK = 0.97  # share that a stop may reach


@inner_kernel
def _bend(command: np.ndarray, low: np.ndarray, high: np.ndarray, slope: np.ndarray, need: float) -> bool:
    """Move ``command`` within its window, as little as will do, until ``slope`` · change reaches ``need``."""
    joints = len(command)
    for _ in range(joints):
        leverage = 0.0
        for joint in range(joints):
            if command[joint] < high[joint] if slope[joint] > 0 else command[joint] > low[joint]:
                leverage += slope[joint] ** 2 * (high[joint] - low[joint])
        if leverage < 1e-12:
            return False
        step = need / leverage
        for joint in range(joints):
            wanted = command[joint] + step * slope[joint] * (high[joint] - low[joint])
            bent = min(max(wanted, low[joint]), high[joint])
            need -= slope[joint] * (bent - command[joint])
            command[joint] = bent
        if need < 1e-7:
            break
    return True


@inner_kernel
def _release(command: np.ndarray, low: np.ndarray, high: np.ndarray, slope: np.ndarray) -> bool:
    """Give zeros to the joints that make for the trouble and can be slowed no faster. Returns whether there are any.

    Zeros brake them just as hard, and go on doing so if the next command never comes. The other joints keep going.
    """
    released = False
    for joint in range(len(command)):
        if slope[joint] * command[joint] < 0 and command[joint] == (high[joint] if slope[joint] > 0 else low[joint]):
            command[joint] = low[joint] = high[joint] = 0.0
            released = True
    return released


@inner_kernel
def _speeding(world: World, stop: np.ndarray, first: int, last: int, scratch: Scratch) -> float:
    """How far the tool passes its limit on the traced ``stop``, m/s, or 0. Writes the slope along which that mends."""
    breach, when = speed_breach(world, first, last, PEAK * world.tool_speed, scratch)
    if breach > 0:
        response = stop[GAIN] * (1 - (1 - stop[PACE]) ** min(when - first, stop[HELD]))
        for joint in range(len(scratch.slope)):
            scratch.slope[joint] *= -response if scratch.velocities[when, joint] else 0.0
    return breach


@inner_kernel
def _speeding_after_drop(
    world: World, stops: np.ndarray, state: np.ndarray, command: np.ndarray, scratch: Scratch
) -> float:
    """``_speeding`` for every fall of the delay, which meets the slow joints with another of the wrist's commands."""
    stop = scratch.stop
    delay = int(stops[0, DELAY_BEFORE])
    for column in range(len(stop)):
        stop[column] = stops[EAGER, column]
    wobble = world.lever[WRIST[0]] * stop[GAIN] * roughness(state, command, delay)  # m/s
    if wobble < (1 - PEAK) * world.tool_speed:
        return 0.0
    last = trace(world, stop, state, command, scratch)[1]
    if speed_breach(world, 0, last, PEAK * world.tool_speed - wobble, scratch)[0] == 0:
        return 0.0
    stop[DELAY_BEFORE] = delay
    for after in range(delay):
        for change in range(after + 1):
            stop[CHANGE] = change
            stop[DELAY_AFTER] = after
            first, last = trace(world, stop, state, command, scratch)
            breach = _speeding(world, stop, first, last, scratch)
            if breach > 0:
                return breach
    return 0.0


@inner_kernel
def _stop_breach(
    world: World, stop: np.ndarray, margin: float, time: float, state: np.ndarray, command: np.ndarray, scratch: Scratch
) -> float:
    """How badly ``command`` fails on one stop, or 0. Writes the slope of the command along which that mends."""
    slope = scratch.slope
    first, last = trace(world, stop, state, command, scratch)
    breach = _speeding(world, stop, first, last, scratch)
    if breach > 0:
        return breach
    breach, when = gap_breach(world, first, last, time, margin, scratch)
    for joint in range(len(command)):
        # A change of command moves a joint for as long as the joint is still braking.
        braking = abs(stop[GAIN] * command[joint]) / (stop[BRAKING] * world.limits[ACCELERATION, joint])
        slope[joint] *= stop[GAIN] * min(stop[HELD] * TICK + braking, (when - first) * TICK)
    return breach


@inner_kernel
def _breach(
    world: World,
    stops: np.ndarray,
    margin: float,
    time: float,
    state: np.ndarray,
    command: np.ndarray,
    scratch: Scratch,
) -> float:
    """``_stop_breach`` for the first stop that fails: of ``stops``, and then of those in which the delay changes."""
    stop = scratch.stop
    latest = stops[0]
    rough = roughness(state, command, int(latest[DELAY_BEFORE])) > SMOOTH
    for number in range(len(stops) + (2 * len(WAYS) if rough else 0)):
        for column in range(len(stop)):
            stop[column] = stops[number, column] if number < len(stops) else latest[column]
        extra = number - len(stops)
        if extra >= len(WAYS):
            if stop[DELAY_BEFORE] >= SUDDEN_DELAY:
                break
            worst_growth(WAYS[extra - len(WAYS)], state, command, stop)
        elif extra >= 0:
            worst_drop(WAYS[extra], state, command, stop)
        breach = _stop_breach(world, stop, margin, time, state, command, scratch)
        if breach > 0:
            return breach
    return _speeding_after_drop(world, stops, state, command, scratch)


@kernel
def guard(
    world: World,
    windows: np.ndarray,
    stops: np.ndarray,
    top_gain: float,
    margin: float,
    time: float,
    states: np.ndarray,
    desired: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """For each arm state, a safe command near the desired one, rad/s, and a verdict. ``stops`` are ``stops_for``'s.

    No gap may fall below ``margin`` m. A gap that is already narrower may not shrink, so there is always a way out;
    but an arm that something moving has run into stays still.
    The speed limits hold up to ``top_gain``. ``time``, s, says how far moving obstacles have got. The ``windows`` are
    all that comes from the learned model, and only shape commands to the acceleration limits.
    """
    joints = len(world.origins)
    limits = world.limits
    scratch = scratch_for(world)
    frames = scratch.frames
    slope = scratch.slope
    low = np.empty(joints)
    high = np.empty(joints)
    commands = np.empty((len(states), joints))
    verdicts = np.full(len(states), BRAKED)
    allowed = 1 / max(top_gain, 1.0)  # share of each speed limit that may be asked for: an eager arm gives more
    top_speed = CRUISE * allowed * world.tool_speed
    for index in range(len(states)):
        state = states[index]
        command = commands[index]
        sound = True
        pose_links(world.origins, state[Q], frames)
        speed = tool_speed(world, frames, desired[index], slope)
        share = top_speed / speed if speed > top_speed else 1.0
        for joint in range(joints):
            fastest = limits[SPEED, joint] * allowed
            # A lowered limit is approached gradually, and a changed model may not ask for more.
            ceiling = max(fastest, abs(state[SENT, joint]))
            least = min(windows[index, 0, joint], ceiling)
            most = max(windows[index, 1, joint], -ceiling)
            low[joint] = min(max(-fastest, least), most)
            high[joint] = max(min(fastest, most), least)
            command[joint] = min(max(share * desired[index, joint], low[joint]), high[joint])
            sound = sound and np.isfinite(desired[index, joint] + state[Q, joint] + state[VELOCITY, joint])
        wanted = margin + RESERVE * top_gain * roughness(state, command, int(stops[0, DELAY_BEFORE]))
        if sound:
            note_present(world, state[Q], time, wanted, scratch)
            sound = not is_struck(world, scratch)
        for attempt in range(ATTEMPTS if sound else 0):
            pose_links(world.origins, state[Q], frames)
            breach = tool_speed(world, frames, command, slope) - 1.001 * top_speed
            for joint in range(joints):
                slope[joint] = -slope[joint]
            if breach <= 0:
                breach = _breach(world, stops, wanted, time, state, command, scratch)
            if breach == 0:
                verdicts[index] = BENT if attempt else PASSED
                break
            if attempt == ATTEMPTS - 2:
                # A wrong model can make the window so wide that bending never gets there, and the arm would stand.
                if (low > 0).any() or (high < 0).any():
                    break
                command *= TIMID
                continue
            if attempt and _release(command, low, high, slope):
                continue
            need = (1.1 + attempt) * breach + 1e-4  # a slope that has fallen short once will do so again
            if not (_bend(command, low, high, slope, need) or _release(command, low, high, slope)):
                break
        if verdicts[index] == BRAKED:
            for joint in range(joints):
                command[joint] = 0.0
    return commands, verdicts
