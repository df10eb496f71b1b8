"""Why a reach is not begun at all: what no amount of learning would mend. The commands and the nodes both ask here."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from apg_ros.arm.geometry import TRAVELLING, distance_to_obstacle
from apg_ros.arm.kinematics import tool_position
from apg_ros.arm.robot import BASE_FRAME, RATE, TICK
from apg_ros.arm.twist import tool_velocities
from apg_ros.arm.world import build_world, obstacle_names
from apg_ros.dynamics.response import VELOCITY, Q, advance, at_rest
from apg_ros.reach.forecast import LONGEST_REACH
from apg_ros.reach.nominal import NominalController
from apg_ros.reach.room import lack_of_room
from apg_ros.reach.situation import Situation

WATCHED = 30  # s for which the policy is run, if it does not settle sooner
STILL = 0.002  # rad in a second that no joint of a resting arm exceeds
CREEPING = 0.005  # m/s under which a tool that is at the goal counts as resting
PROUD = 0.01  # m by which the collision spheres stand out from the arm


@dataclass(frozen=True)
class Screening:
    refusal: str = ""  # why the arm must not set off; empty if it may
    doubt: str = ""  # set if the policy would not get there even with nothing in its way


def screen(situation: Situation, response: np.ndarray, start: np.ndarray) -> Screening:
    """Look for anything about the goal, or about the policy's own motion from ``start``, that rules the reach out."""
    if refusal := misplaced_goal(situation):
        return Screening(refusal)
    if situation.without_policy:
        return Screening(lack_of_room(situation, start, start, situation.tolerance))
    limits = build_world(situation.robot).limits
    poses, settles = _own_motion(situation, start, partial(advance, response, limits))
    if refusal := lack_of_room(situation, start, poses[-1], situation.tolerance):
        return Screening(refusal)
    if not settles and (swinging := _wanders(situation, poses)):
        # One that only swings because this arm is slow to obey means to reach, and a detour can steady it.
        intended, settles_if_obeyed = _own_motion(situation, start, _obey_at_once)
        if not settles_if_obeyed and (wandering := _wanders(situation, intended)):
            return Screening(
                f"the policy never settles: with no obstacles, {wandering}. Adapting it would put a plain reach in "
                "place of that motion; if it is meant to go on, write 'repeats: true' in its file"
            )
        return Screening(doubt=f"even with no obstacles the policy swings on this arm: {swinging}")
    if situation.task.exact:  # which is a task added to the policy, unless it happens to end so
        return Screening()
    if not situation.at_goal(poses[-1:])[0]:
        return Screening(doubt=f"even with no obstacles the policy ends {situation.explain(poses[-1])}")
    arrival = np.flatnonzero(situation.at_goal(poses))[0] * TICK
    if arrival > LONGEST_REACH / situation.pace:
        return Screening(doubt=f"even with no obstacles the policy takes {arrival:.0f} s")
    return Screening()


def misplaced_goal(situation: Situation) -> str:
    """What rules the goal out at a glance; empty if nothing does."""
    goal = situation.task.position
    robot = situation.robot
    rows = situation.world.obstacles
    the_goal = f"the goal {goal.round(3).tolist()}"
    for index, name in enumerate(obstacle_names(situation.obstacles)):
        depth = -distance_to_obstacle(rows, index, *goal)
        # A pose may well have an object between the open fingers.
        if depth > 0 and not rows[index, TRAVELLING:].any() and not situation.task.exact:
            return f"{the_goal} is inside {name}, {1000 * depth:.0f} mm from its surface"
    base = robot.link_spheres[0]
    depth = (base[:, 3] - np.linalg.norm(base[:, :3] - goal, axis=1)).max()
    if depth > PROUD:
        return f"{the_goal} is inside the arm's own {BASE_FRAME}, by {1000 * depth:.0f} mm"
    beyond = np.linalg.norm(goal - robot.origins[0, :, 3]) - robot.length
    if beyond > 0:
        return f"{the_goal} is out of the arm's reach, by at least {1000 * beyond:.0f} mm"
    return ""


def _own_motion(
    situation: Situation, start: np.ndarray, move: Callable[[np.ndarray, np.ndarray], None]
) -> tuple[np.ndarray, bool]:
    """The policy's pose at each tick, with no obstacles and no guard, and whether it settled, at the goal or not."""
    robot = situation.robot
    nominal = NominalController(None)
    unused = np.empty(0)  # the policy alone needs no model
    state = at_rest(start[None])
    poses = [start]
    for _ in range(WATCHED):
        for _ in range(round(RATE)):
            move(state, nominal.command(situation, unused, state, unused).clip(-robot.speed_limit, robot.speed_limit))
            state[0, Q] = state[0, Q].clip(-robot.position_limit, robot.position_limit)
            poses.append(state[0, Q].copy())
        if _has_settled(situation, poses, state):
            return np.array(poses), True
    return np.array(poses), False


def _has_settled(situation: Situation, poses: list[np.ndarray], state: np.ndarray) -> bool:
    """Two seconds at the goal, or half a second there and slow, or a second without motion anywhere."""
    second = round(RATE)
    lately = np.array(poses[-2 * second :])
    there = situation.at_position(lately) if situation.task.exact else situation.at_goal(lately)
    creeping = np.linalg.norm(tool_velocities(situation.robot, state[:, Q], state[:, VELOCITY])) < CREEPING
    still = np.ptp(lately[-second:], axis=0).max() < STILL
    return bool(there.all() or (there[-second // 2 :].all() and creeping) or still)


def _obey_at_once(state: np.ndarray, commands: np.ndarray) -> None:
    state[:, VELOCITY] = commands
    state[:, Q] += commands * TICK


def _wanders(situation: Situation, poses: np.ndarray) -> str:
    """How the tool moves in the second half of ``poses``, unless it only trembles, or creeps towards the goal.

    Nor does it count if a joint is held at its limit: the policy is then lost, and not doing what it was made for.
    """
    late = poses[len(poses) // 2 :]
    tolerance = situation.settings.reach.tolerance
    tools = tool_position(situation.world, late)[0]
    distances = np.linalg.norm(tools - situation.task.position, axis=1)
    travelled = np.linalg.norm(np.diff(tools, axis=0), axis=1).sum()
    trembles = np.ptp(tools, axis=0).max() < tolerance or distances.max() < tolerance
    lost = (np.abs(late) > situation.robot.position_limit - 0.01).all(axis=0).any()
    if trembles or lost or travelled < 2 * (distances[0] - distances[-1]):
        return ""
    speed = travelled / (len(late) * TICK)
    return (
        f"after {WATCHED} s the tool still moves at {100 * speed:.1f} cm/s, "
        f"up to {100 * distances.max():.1f} cm from the goal"
    )
