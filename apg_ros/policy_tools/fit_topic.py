"""Asks a policy's node what it would do in imagined states, and fits its stand-in."""

from collections.abc import Callable
from functools import partial

import numpy as np

from apg_ros.arm.kinematics import POSITION, SPEED
from apg_ros.arm.robot import RATE, Robot
from apg_ros.arm.twist import joint_velocities, tool_motion
from apg_ros.arm.world import build_world
from apg_ros.dynamics.model import nominal_fit, response_of
from apg_ros.dynamics.response import VELOCITY, Q, advance, at_rest
from apg_ros.errors import InputError
from apg_ros.policy.stand_in import StandIn
from apg_ros.reach.sampling import draw_reach

ROUNDS = 3
STATES_A_REACH = 6
DURATION = 6.0  # s of each reach
STRAY = 0.25  # rad and rad/s: some states lie off the policy's own path, as a detour's do
REPEATED = 12  # states that are asked about twice
SAME = 0.02  # rad/s by which those answers may differ

Answers = Callable[[np.ndarray], np.ndarray]  # rows of joint velocities, for rows of OBSERVATION


def fit_stand_in(robot: Robot, ask: Answers, samples: int, random: np.random.Generator) -> tuple[StandIn, float]:
    """The stand-in, and its error on fresh states as a share of the answers' size.

    Each round asks about the states that the last round's stand-in leads to, so that its errors get corrected.
    """
    driver: Answers = partial(_straight_for_the_goal, robot)
    asked = np.empty((0, 2 * robot.joint_count + 3))
    answers = np.empty((0, robot.joint_count))
    for _ in range(ROUNDS):
        states = _visit(robot, driver, samples // ROUNDS, random)
        asked = np.vstack([asked, states])
        answers = np.vstack([answers, ask(states)])
        # Answers carry no stamp, so one may be to a goal that was still on its way. A third asking settles that.
        again = ask(asked[:REPEATED])
        if np.abs(again - answers[:REPEATED]).max() > SAME and np.abs(ask(asked[:REPEATED]) - again).max() > SAME:
            raise InputError("the node answers the same state and goal differently each time, so it cannot be fitted")
        answers[:REPEATED] = again
        driver = stand_in = StandIn.fitted(robot, asked, answers, random)
        print(f"fitted to {len(asked)} answers", flush=True)
    states = _visit(robot, stand_in, samples // 15, random)
    fresh = ask(states)
    error, size = (np.sqrt(np.square(values).mean()) for values in (stand_in(states) - fresh, fresh))
    if not size:
        raise InputError("the node only ever asks for zeros; check that it hears 'joint_states' and 'goal'")
    print(f"on {len(states)} fresh states it is off by {error:.3f} rad/s (RMS), where the node asks for {size:.3f}")
    return stand_in, error / size


def _straight_for_the_goal(robot: Robot, observations: np.ndarray) -> np.ndarray:
    poses = observations[:, : robot.joint_count]
    return joint_velocities(robot, poses, observations[:, -3:] - tool_motion(poses, robot=robot)[0])


def _visit(robot: Robot, driver: Answers, count: int, random: np.random.Generator) -> np.ndarray:
    """Rows of ``OBSERVATION``, from reaches that ``driver`` makes in the model."""
    reaches = [draw_reach(robot, random) for _ in range(count // STATES_A_REACH)]
    starts, goals = map(np.array, zip(*reaches, strict=True))
    response = response_of(nominal_fit(robot))
    limits = build_world(robot).limits
    states = at_rest(starts)
    seen = []
    for _ in range(round(DURATION * RATE)):
        seen.append(np.hstack([states[:, Q], states[:, VELOCITY], goals]))
        advance(response, limits, states, driver(seen[-1]).astype(float).clip(-limits[SPEED], limits[SPEED]))
    arms = np.arange(len(starts)).repeat(STATES_A_REACH)
    ticks = (len(seen) * random.random(len(arms)) ** 2).astype(int)  # most happens early on
    picked = np.array(seen)[ticks, arms]
    joints = robot.joint_count
    spread = STRAY * random.random((len(arms), 1)) ** 2
    picked[:, : 2 * joints] += spread * random.normal(size=(len(arms), 2 * joints))
    picked[:, :joints] = picked[:, :joints].clip(-limits[POSITION], limits[POSITION])
    return picked
