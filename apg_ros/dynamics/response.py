"""How the arm answers commands, tick by tick: the learned model in the form that the kernels run.

A *response* has a row for each joint. An *arm state* is a (rows, 6) array: positions, velocities, the velocities that
the commands sent so far lead to, and those commands, newest first. Kernels take a stack of arm states.
"""

import numpy as np

from apg_ros.arm.kinematics import ACCELERATION
from apg_ros.arm.robot import TICK
from apg_ros.jit import inner_kernel, kernel

LONGEST_DELAY = 11  # ticks
Q, VELOCITY, PROMISED, SENT = range(4)  # rows of an arm state
FREE_SPEED = 0.75  # share of its speed limit under which no joint is held by it, even at the highest gain
HISTORY = LONGEST_DELAY + 1
# Columns of a response. With u the command sent DELAY ticks ago, and u' the one before it, each tick gives
#   Δq̇ = DECAY q̇ + FIRST u + SECOND u' + drift(q̇), within the acceleration limit,
#   Δq = TRAVEL q̇ + LEAD Δq̇.
# The drift is the lifting's share of the prediction, tabulated at the speeds in KNOTS.
# The kernels take u to be a command's effect, and leave the LOSSES on the way to that to ``losses``.
DELAY, DECAY, FIRST, SECOND, TRAVEL, LEAD = range(6)
LOSSES = slice(6, 9)
DRIFT = 9
KNOT_SPACING = 0.05  # rad/s
KNOT_COUNT = 65
KNOTS = KNOT_SPACING * (np.arange(KNOT_COUNT) - KNOT_COUNT // 2)


def at_rest(poses: np.ndarray) -> np.ndarray:
    """The states of arms that stand still at ``poses``, (arms, 6) rad."""
    states = np.zeros((len(poses), SENT + HISTORY, poses.shape[1]))
    states[:, Q] = poses
    return states


def steady_gain(response: np.ndarray) -> np.ndarray:
    """Each joint's final speed per unit of command."""
    return -(response[:, FIRST] + response[:, SECOND]) / response[:, DECAY]


@inner_kernel
def slowness(response: np.ndarray, joint: int) -> float:
    """The inverse of one joint's ``steady_gain``, for kernels."""
    return -response[joint, DECAY] / (response[joint, FIRST] + response[joint, SECOND])


@inner_kernel
def free_change(response: np.ndarray, joint: int, velocity: float) -> tuple[float, float]:
    """A joint's change of velocity in a tick without any command, rad/s, and the slope of that along the velocity."""
    place = min(max(velocity / KNOT_SPACING + KNOT_COUNT // 2, 0.0), KNOT_COUNT - 1.001)
    knot = int(place) if place >= 0 else 0  # NaN must not become an index
    low = response[joint, DRIFT + knot]
    high = response[joint, DRIFT + knot + 1]
    decay = response[joint, DECAY]
    return decay * velocity + low + (high - low) * (place - knot), decay + (high - low) / KNOT_SPACING


@inner_kernel
def respond(
    response: np.ndarray, joint: int, most: float, velocity: float, command: float, earlier: float
) -> tuple[float, float]:
    """A joint's change of position and of velocity over the tick in which ``command`` acts, at most ``most``."""
    pushed = response[joint, FIRST] * command + response[joint, SECOND] * earlier
    change = min(max(free_change(response, joint, velocity)[0] + pushed, -most), most)
    return response[joint, TRAVEL] * velocity + response[joint, LEAD] * change, change


@inner_kernel
def command_window(response: np.ndarray, joint: int, most: float, promised: float) -> tuple[float, float]:
    """The lowest and highest command that change a joint's promised velocity by no more than ``most``."""
    free = free_change(response, joint, promised)[0]
    push = response[joint, FIRST] + response[joint, SECOND]
    return (-most - free) / push, (most - free) / push


@kernel
def command_windows(response: np.ndarray, limits: np.ndarray, states: np.ndarray) -> np.ndarray:
    """Each arm's ``command_window`` for one tick, (arms, 2, joints) rad/s."""
    windows = np.empty((len(states), 2, len(response)))
    for arm in range(len(states)):
        for joint in range(len(response)):
            lowest, highest = command_window(
                response, joint, limits[ACCELERATION, joint] * TICK, states[arm, PROMISED, joint]
            )
            windows[arm, 0, joint] = lowest
            windows[arm, 1, joint] = highest
    return windows


@kernel
def advance(response: np.ndarray, limits: np.ndarray, states: np.ndarray, commands: np.ndarray) -> None:
    """Send each arm its command and move it on by one tick, in place."""
    delay = int(response[0, DELAY])
    for arm in range(len(states)):
        for joint in range(len(response)):
            most = limits[ACCELERATION, joint] * TICK
            command = commands[arm, joint]
            acting = states[arm, SENT + delay - 1, joint] if delay else command
            earlier = states[arm, SENT + delay, joint]
            travel, change = respond(response, joint, most, states[arm, VELOCITY, joint], acting, earlier)
            states[arm, Q, joint] += travel
            states[arm, VELOCITY, joint] += change
            promised = states[arm, PROMISED, joint]
            states[arm, PROMISED, joint] += respond(response, joint, most, promised, command, command)[1]
            for row in range(SENT + HISTORY - 1, SENT, -1):
                states[arm, row, joint] = states[arm, row - 1, joint]
            states[arm, SENT, joint] = command


@kernel
def anticipate(response: np.ndarray, limits: np.ndarray, states: np.ndarray) -> np.ndarray:
    """Each arm as the next command will find it: rows of position, velocity and last command, 18 numbers."""
    joints = len(response)
    ahead = np.empty((len(states), 3 * joints))
    for arm in range(len(states)):
        for joint in range(joints):
            most = limits[ACCELERATION, joint] * TICK
            position = states[arm, Q, joint]
            velocity = states[arm, VELOCITY, joint]
            for age in range(int(response[0, DELAY]), 0, -1):
                acting = states[arm, SENT + age - 1, joint]
                earlier = states[arm, SENT + age, joint]
                travel, change = respond(response, joint, most, velocity, acting, earlier)
                position = position + travel
                velocity = velocity + change
            ahead[arm, joint] = position
            ahead[arm, joints + joint] = velocity
            # Zeros that brake a fast joint count as the ramp that would do the same, so that commands go on from there.
            lowest, highest = command_window(response, joint, most, states[arm, PROMISED, joint])
            ahead[arm, 2 * joints + joint] = min(max(states[arm, SENT, joint], lowest), highest)
    return ahead


@kernel
def replay(response: np.ndarray, limits: np.ndarray, states: np.ndarray, commands: np.ndarray) -> np.ndarray:
    """Where arms in ``states`` end up after ``commands``, (ticks, arms, 6); rad."""
    states = states.copy()
    for tick in range(len(commands)):
        advance(response, limits, states, commands[tick])
    return states[:, Q]
