"""The arm as the adapter's network sees it: without its delay, and in macro-steps of several ticks.

The network is given the state that its command will meet (``anticipate``), so the delay drops out. Its output is a
target velocity, which the commands ramp towards within the acceleration limits. That makes a macro-step of a rollout
a faithful, smooth stand-in for the same ticks of the control loop.
"""

import numpy as np

from apg_ros.arm.kinematics import ACCELERATION, SPEED
from apg_ros.arm.robot import TICK
from apg_ros.dynamics.response import FIRST, LEAD, SECOND, TRAVEL, free_change, slowness
from apg_ros.jit import inner_kernel, kernel

TICKS = 6
DURATION = TICKS * TICK  # s


def state_parts(states: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Views of the three parts of a state's last axis: joint positions, velocities, and the last command."""
    joints = states.shape[-1] // 3
    return states[..., :joints], states[..., joints : 2 * joints], states[..., 2 * joints :]


@inner_kernel
def _ramp(
    response: np.ndarray, limits: np.ndarray, joint: int, last: float, target: float
) -> tuple[float, float, float]:
    """The change of command in a tick, and its slopes along the last command and the target."""
    needed = slowness(response, joint)
    fastest = limits[SPEED, joint] * min(needed, 1.0)
    most = limits[ACCELERATION, joint] * TICK * needed
    wanted = (min(max(target, -fastest), fastest) - last) / TICKS
    softness = 1 + (wanted / most) ** 4  # a smooth limit, so that some gradient is left beyond it
    share = 1 / np.sqrt(np.sqrt(softness))
    slope = share / softness / TICKS
    return wanted * share, -slope, slope if abs(target) < fastest else 0.0


@kernel
def ramp_towards(response: np.ndarray, limits: np.ndarray, states: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The next tick's commands, on the way from the last ones to ``targets``; rad/s."""
    joints = len(response)
    commands = np.empty((len(states), joints))
    for arm in range(len(states)):
        for joint in range(joints):
            last = states[arm, 2 * joints + joint]
            commands[arm, joint] = last + _ramp(response, limits, joint, last, targets[arm, joint])[0]
    return commands


@kernel
def macro_step(
    response: np.ndarray, limits: np.ndarray, states: np.ndarray, targets: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The states one macro-step on, and their slopes along the states and along the targets."""
    joints = len(response)
    arms = len(states)
    after = np.empty((arms, 3 * joints))
    along_state = np.zeros((arms, 3 * joints, 3 * joints))
    along_target = np.zeros((arms, 3 * joints, joints))
    for arm in range(arms):
        for joint in range(joints):
            q = joint
            v = joints + joint
            c = 2 * joints + joint
            position = states[arm, q]
            velocity = states[arm, v]
            command = states[arm, c]
            ramp, ramp_along_last, ramp_along_target = _ramp(response, limits, joint, command, targets[arm, joint])
            first = response[joint, FIRST]
            second = response[joint, SECOND]
            travel = response[joint, TRAVEL]
            lead = response[joint, LEAD]
            # Slopes of position and velocity along the first velocity, the last command, and the ramp.
            q_v = 0.0
            q_c = 0.0
            q_r = 0.0
            v_v = 1.0
            v_c = 0.0
            v_r = 0.0
            for tick in range(TICKS):
                change, decay = free_change(response, joint, velocity)
                change += first * (command + ramp) + second * command
                change_v = decay * v_v
                change_c = decay * v_c + first + second
                change_r = decay * v_r + first * (tick + 1) + second * tick
                position = position + travel * velocity + lead * change
                velocity = velocity + change
                command = command + ramp
                q_v = q_v + travel * v_v + lead * change_v
                v_v = v_v + change_v
                q_c = q_c + travel * v_c + lead * change_c
                v_c = v_c + change_c
                q_r = q_r + travel * v_r + lead * change_r
                v_r = v_r + change_r
            after[arm, q] = position
            after[arm, v] = velocity
            after[arm, c] = command
            along_state[arm, q, q] = 1.0
            along_state[arm, q, v] = q_v
            along_state[arm, v, v] = v_v
            for row, along_last, along_ramp in (q, q_c, q_r), (v, v_c, v_r), (c, 1.0, float(TICKS)):
                along_state[arm, row, c] = along_last + along_ramp * ramp_along_last
                along_target[arm, row, joint] = along_ramp * ramp_along_target
    return after, along_state, along_target
