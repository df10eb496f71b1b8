"""Why a policy does not reach: the usual slips in a policy file are tried in the model, and else the motions speak."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np

from apg_ros.arm.robot import RATE
from apg_ros.dynamics.model import nominal_fit, response_of
from apg_ros.dynamics.response import at_rest
from apg_ros.errors import InputError
from apg_ros.files.document import Entry
from apg_ros.files.motion import Motion
from apg_ros.policy.policy import Policy
from apg_ros.reach.forecast import forecast
from apg_ros.reach.situation import Situation

PATIENCE = 10.0  # s for a reach
MOST_TRIED = 5  # reaches that a correction is tried on
MOST_MISSED = 1  # of those, if there are so many
NEAR = 0.1  # m
TWINS = {
    "joint_position": "joint_position_rel",
    "goal_position": "goal_position_rel",
    "goal_orientation_wxyz": "goal_orientation_xyzw",
}

Reach = tuple[Situation, np.ndarray]  # with its start


def likely_cause(missed: list[Reach], motions: list[Motion]) -> str:
    """``motions`` are the policy's own, on the reaches that it ``missed``."""
    policy = missed[0][0].policy
    remedies = []
    written = Entry.read(policy.file)
    for correction in _corrections(policy, written.value):
        try:
            corrected = Policy(policy.file, replace(written, value=written.value | correction), policy.robot)
            remedies.append((_arrival(corrected, missed[:MOST_TRIED]), correction))
        except InputError:  # the correction makes no sense for this policy
            continue
    soonest, correction = min(remedies, key=lambda remedy: remedy[0], default=(np.inf, {}))
    if np.isinf(soonest):
        return _symptom(missed, motions)
    lines = " and ".join(f"'{key}: {_plain(value)}'" for key, value in correction.items())
    return f"the policy file. In the model, it reaches goals that it missed once the file says {lines}"


def _corrections(policy: Policy, keys: dict[str, Any]) -> Iterator[dict[str, Any]]:
    joints = keys.get("joints") or list(policy.robot.joints)
    observation = policy.observation
    scale = np.array(keys.get("action_scale") or 1.0)
    yield {"joints": list(policy.robot.joints)}
    yield {"joints": joints[::-1]}
    for first, second in combinations(range(len(joints)), 2):
        yield {"joints": _swapped(joints, first, second)}
    for first, second in combinations(range(len(observation)), 2):
        yield {"observation": _swapped(observation, first, second)}
    for pair in TWINS.items():
        for old, new in pair, pair[::-1]:
            if old in observation:
                yield {"observation": [new if name == old else name for name in observation]}
    for signs in -np.ones(policy.action_width), *(1 - 2 * np.eye(policy.action_width)):
        yield {"action_scale": (scale * signs).tolist()}
    for factor in np.pi / 180, 0.1, 0.25, 0.5, 2, 4, 10:
        yield {"action_scale": (scale * factor).round(6).tolist()}
        if policy.action == "joint_position_rel":
            yield {"position_gain": round(keys["position_gain"] * factor, 6)}
    if policy.action == "joint_position_rel":
        yield {"action": "joint_velocity", "position_gain": None}
    elif policy.action == "joint_velocity":
        default = keys.get("default_position") or [0] * len(joints)
        yield {
            "action": "joint_position_rel",
            "default_position": default,
            "action_scale": scale.tolist(),
            "position_gain": 2,
        }


def _arrival(policy: Policy, reaches: list[Reach]) -> float:
    """The mean time that it takes, s, with a miss counted as twice the patience; infinite if it misses too many."""
    response = response_of(nominal_fit(policy.robot))
    times = []
    allowed_misses = MOST_MISSED if len(reaches) == MOST_TRIED else 0
    for situation, start in reaches:
        tried = forecast(replace(situation, policy=policy), response, None, at_rest(start[None]), False, PATIENCE)
        times.append(tried.arrivals[0])
        if times.count(np.inf) > allowed_misses:
            return np.inf
    return float(np.minimum(times, 2 * PATIENCE).mean())


def _symptom(missed: list[Reach], motions: list[Motion]) -> str:
    policy = missed[0][0].policy
    last = round(2 * RATE)
    distances = np.array([one.distance(np.array(each.poses)) for (one, _), each in zip(missed, motions, strict=True)])
    first, lately, end = np.median(distances[:, [0, -last, -1]], axis=0)
    fastest = np.median([np.abs(motion.commands).max() for motion in motions])
    swing = np.median(np.ptp(distances[:, -last:], axis=1))
    if policy.format == "stable_baselines3" and not Entry.read(policy.file).value.get("normalizer"):
        return "if it was trained under VecNormalize, name the file that VecNormalize.save wrote in 'normalizer'"
    if fastest < 0.02:
        return "it hardly moves; check 'action_scale', and that the model is the trained one"
    if end < NEAR and swing < 0.005:
        return (
            f"it settles {100 * end:.1f} cm from the goal. It may be imprecise, or aim another point than tool_frame; "
            "if that is near enough, raise reach.tolerance"
        )
    if np.median(distances.min(axis=1)) < min(NEAR, end / 2):
        return "it overshoots or circles the goal; it may have been trained on an arm that accelerates faster than this"
    if end < lately < first:
        return f"it is still on its way after {PATIENCE:g} s; check 'action_scale' and 'rate'"
    return (
        "it does not head for the goal; check 'joints', 'observation', 'default_position' and 'action' against its "
        "training, and that it was trained for a Gen3 Lite and for such goals (--scene gives it yours)"
    )


def _swapped(items: list[str], first: int, second: int) -> list[str]:
    items = list(items)
    items[first], items[second] = items[second], items[first]
    return items


def _plain(value: object) -> str:
    """As it would be typed in the file."""
    return "null" if value is None else str(value).replace("'", "")
